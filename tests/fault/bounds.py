#!/usr/bin/python3
"""Input past a limit is refused within caps on memory and CPU time, however much of it there is.
Below the limit, ten times as much takes about ten times as much of both."""
import json
import os
import pathlib
import struct
import subprocess
import unittest

from exhaust_support import limited, support

MIB = support.MIB
CPU_SECONDS = 10


def make_sparse(name, size, start=b""):
    with open(name, "wb") as file:
        file.write(start)
        file.truncate(size)
    return name


class Past(support.Case):
    def refused(self, arguments, cause, mib=48, status=1, program=support.TASKCTL, **options):
        process = self.spawn([program, *arguments], **options,
                             **limited(AS=mib * MIB, CPU=CPU_SECONDS))
        out, err = self.finish(process, status)
        self.assertIn(cause, err)
        return out

    def holding(self, content):
        pathlib.Path("input").write_bytes(content)
        return self.reading("input")

    def reading(self, path):
        file = open(path, "rb")
        self.addCleanup(file.close)
        return file

    def test_an_endless_document(self):
        self.refused(["value", "check"], b"16777216 bytes", stdin=self.reading("/dev/zero"))

    def test_a_document_that_promises_more_than_it_has(self):
        document, _ = self.taskctl("value", "encode", feed=b"[[1]]")
        for at in range(16, len(document) - 12, 4):
            lie = document[:at] + struct.pack("<I", 0x7fffffff) + document[at + 4:]
            with self.subTest(at=at):
                self.refused(["value", "decode"], b"at offset", mib=16, stdin=self.holding(lie))

    def test_endless_json(self):
        self.refused(["value", "encode"], b"128 MiB", mib=288, stdin=self.reading("/dev/zero"))

    def test_json_of_too_many_levels(self):
        self.refused(["value", "encode"], b"64", mib=64, stdin=self.holding(b"[" * (4 * MIB)))

    def test_json_of_too_many_members(self):
        self.refused(["value", "encode"], b"1048576", mib=64,
                     stdin=self.holding(b"[" + b"0," * (6 * MIB) + b"0]"))

    def test_a_line_of_map(self):
        writer = self.spawn(["sh", "-c", "tr '\\0' x </dev/zero | head -c 200M; echo; echo next"])
        out = self.refused(["map", "-j1", "echo"], b"131071", status=123, stdin=writer.stdout)
        self.assertEqual(out, b"next\n")

    def test_a_huge_file_that_is_no_log(self):
        make_sparse("log", 64 << 30, start=b"GIF89a")
        self.refused(["map", "--log=log", "echo"], b"left as it is", mib=96, status=125,
                     stdin=subprocess.DEVNULL)
        self.assertEqual(os.path.getsize("log"), 64 << 30)

    def test_workers(self):
        for count in "4097", "99999999999999999999":
            self.refused(["map", "-j", count, "echo"], b"4096", status=125)

    def test_an_endless_reference(self):
        _, socket = self.start_daemon()
        self.refused(["pipe", "read", socket, "--reference=/dev/zero"], b"reference", status=125)

    def test_a_configuration(self):
        for path, cause in (make_sparse("huge", 64 << 30), b"1 MiB"), ("/dev/zero", b"regular"):
            self.refused(["--check", "--config", path], cause, program=support.DAEMON)


class Below(support.Case):
    def cpu_seconds(self, command, content, address_space):
        pathlib.Path("input").write_bytes(content)
        with open("input", "rb") as source:
            process = self.spawn(command, stdin=source, stdout=subprocess.DEVNULL,
                                 **limited(CPU=6 * CPU_SECONDS, AS=address_space))
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        self.assertEqual(status, 0, process.stderr.read())
        return usage.ru_utime + usage.ru_stime

    def assert_linear(self, command, make, count, bytes_each):
        """The square of ten would pass the caps."""
        seconds = []
        for size in count, 10 * count:
            seconds.append(self.cpu_seconds(command, make(size), 48 * MIB + size * bytes_each))
        self.assertLess(seconds[1], 30 * seconds[0] + 0.5, seconds)

    def encoded(self, text):
        return self.taskctl("value", "encode", feed=text)[0]

    @staticmethod
    def record(count):
        return b"{%s}" % b",".join(b'"%07d":1.5' % number for number in range(count, 0, -1))

    def test_the_fields_of_a_record(self):
        self.assert_linear([support.TASKCTL, "value", "encode"], self.record, 20000, 600)
        self.assert_linear([support.TASKCTL, "value", "decode"],
                           lambda count: self.encoded(self.record(count)), 20000, 600)

    def test_the_items_of_an_array(self):
        self.assert_linear([support.TASKCTL, "value", "encode"],
                           lambda count: b"[%s0]" % (b"[[]]," * count), 25000, 800)

    def test_the_digits_of_a_decimal(self):
        self.assert_linear([support.TASKCTL, "value", "encode"],
                           lambda count: b'{"$decimal":"%s"}' % (b"7" * count), 400000, 12)

    def test_the_records_of_a_log(self):
        command = [support.TASKCTL, "map", "-j1", "--log=log", "--resume", "false"]

        def make(count):
            pathlib.Path("log").write_text("".join(
                json.dumps({"index": number, "input": str(number), "state": 1,
                            "command": ["false"]}) + "\n" for number in range(count)))
            return support.lines(*range(count))
        self.assert_linear(command, make, 5000, 400)

    def test_the_pools_of_a_configuration(self):
        self.assert_linear([support.DAEMON, "--check", "--config=input"], lambda count: b"".join(
            b"[pool p%d]\nbuiltin=on\nworkers=1\n" % number for number in range(count)), 2900, 2000)


if __name__ == "__main__":
    unittest.main()
