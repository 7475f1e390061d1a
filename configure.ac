AC_INIT([taskpool], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects dist-xz no-dist-gzip -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
dnl The static library has a rule of its own, which hides the internal symbols.
LT_INIT([disable-static pic-only])
AC_CHECK_TOOL([OBJCOPY], [objcopy])
AS_IF([test -z "$OBJCOPY"], [AC_MSG_ERROR([objcopy (binutils) is needed])])
AC_CHECK_PROG([PROTOC_C], [protoc-c], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c (protobuf-c-compiler) is needed])])
AC_CHECK_FUNC([posix_spawn_file_actions_addclosefrom_np], [],
              [AC_MSG_ERROR([glibc 2.34 or later is needed])])

PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR
PKG_CHECK_MODULES([PROTOBUF_C], [libprotobuf-c >= 1.3])
PKG_CHECK_MODULES([LIBEVENT], [libevent_core >= 2.1])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.14])
PKG_CHECK_MODULES([INIH], [inih])
PKG_CHECK_MODULES([CHECK], [check >= 0.15], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_ARG_WITH([systemd], [AS_HELP_STRING([--without-systemd],
            [leave out socket activation, readiness, the watchdog and journal priorities])])
AS_IF([test "$with_systemd" != no],
      [PKG_CHECK_MODULES([SYSTEMD], [libsystemd],
                         [AC_DEFINE([HAVE_SYSTEMD], [1], [Define to serve a service manager.])],
                         [AC_MSG_ERROR([libsystemd is needed, or --without-systemd])])])
AM_CONDITIONAL([HAVE_SYSTEMD], [test "$with_systemd" != no])

AC_ARG_WITH([seccomp], [AS_HELP_STRING([--without-seccomp], [refuse every sandbox])])
AS_IF([test "$with_seccomp" != no],
      [PKG_CHECK_MODULES([SECCOMP], [libseccomp >= 2.5.1], [have_seccomp=1],
                         [AC_MSG_ERROR([libseccomp 2.5.1 is needed, or --without-seccomp])])],
      [have_seccomp=0])
AC_DEFINE_UNQUOTED([HAVE_SECCOMP], [$have_seccomp], [1 if sandboxes can be had, else 0.])
AM_CONDITIONAL([HAVE_SECCOMP], [test "$have_seccomp" = 1])

AC_ARG_WITH([nats], [AS_HELP_STRING([--without-nats], [leave out pools on other hosts])])
AS_IF([test "$with_nats" != no],
      [PKG_CHECK_MODULES([NATS], [libnats >= 3.4], [have_nats=1],
                         [AC_MSG_ERROR([nats.c 3.4 is needed, or --without-nats])])],
      [have_nats=0])
AC_DEFINE_UNQUOTED([HAVE_NATS], [$have_nats], [1 if there is a bridge to other hosts, else 0.])
AM_CONDITIONAL([HAVE_NATS], [test "$have_nats" = 1])

AC_ARG_WITH([crexx], [AS_HELP_STRING([--with-crexx=DIR],
            [build the cREXX backend, for the cREXX that CMake has built in DIR])],
            [], [with_crexx=no])
AS_IF([test "$with_crexx" != no], [
    crexx_source=$(sed -n 's/^CREXX_SOURCE_DIR:STATIC=//p' "$with_crexx/CMakeCache.txt" 2>/dev/null)
    AS_IF([test ! -f "$crexx_source/rxpa/crexxpa.h"],
          [AC_MSG_ERROR([--with-crexx=$with_crexx is not a build directory of cREXX with its source])])
    for file in rxc rxas rxvm library.rxbin rxcexits.rxbin; do
        AS_IF([test ! -f "$with_crexx/bin/$file"], [AC_MSG_ERROR([$with_crexx/bin has no $file])])
    done
    crexx_build=$(cd "$with_crexx" && pwd)
    AC_SUBST([CREXX_BIN], ["$crexx_build/bin"])
    AC_SUBST([CREXX_CPPFLAGS],
             ["-isystem$crexx_source/rxpa -isystem$crexx_source/inc -isystem$crexx_build/generated"])])
AM_CONDITIONAL([HAVE_CREXX], [test "$with_crexx" != no])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_CONFIG_FILES([Makefile client/taskpool.pc])
AC_OUTPUT
