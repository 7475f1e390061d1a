dist_man_MANS += \
	man/taskpool.7 \
	man/taskpoold.8 \
	man/tp_buffer.3 \
	man/tp_channel.3 \
	man/tp_completion.3 \
	man/tp_endpoint.3 \
	man/tp_fiber.3 \
	man/tp_pool.3 \
	man/tp_pull.3 \
	man/tp_runtime.3 \
	man/tp_scope.3 \
	man/tp_select.3 \
	man/tp_status.3 \
	man/tp_sync.3 \
	man/tp_task.3 \
	man/tp_worker.3

# Each name in a page's NAME or SYNOPSIS is a link to it, so that `man tp_scope_submit` works.
# This prints "PAGE LINK" for each.
LIST_MAN_LINKS = cd $(srcdir)/man && $(AWK) '$$1 == ".Sh" { section = $$2 } \
	section ~ /NAME|SYNOPSIS/ && $$1 ~ /^\.(Nm|Fn|Fo)$$/ && $$2 ".3" != FILENAME && !seen[$$2]++ \
	{ print FILENAME, $$2 ".3" }' *.3

install-data-hook:
	$(LIST_MAN_LINKS) | (cd "$(DESTDIR)$(man3dir)" && xargs -L 1 $(LN_S) -f)

uninstall-hook:
	$(LIST_MAN_LINKS) | while read -r _ link; do rm -f "$(DESTDIR)$(man3dir)/$$link"; done
