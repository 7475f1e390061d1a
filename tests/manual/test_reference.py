#!/usr/bin/env python3
"""Holds the libraries' symbols, the headers and the manual together.

The working directory is the top of the build.
"""
import re
import subprocess
import unittest

from interface import HEADERS, PAGES, PUBLIC_NAME, SOURCE, structs_in

CALLS = {name: prototype for header in HEADERS for name, prototype in header.prototypes().items()}
NAMES = {name for header in HEADERS for name in header.names}
TOPICS = {page.rpartition(".")[0] for page in PAGES}
GUIDES = [SOURCE / "README.md", *SOURCE.glob("docs/*.md")]


def output_of(*command):
    return subprocess.check_output(command, text=True)


def symbols(*arguments):
    """The version nodes, which are absolute symbols, are left out."""
    listing = output_of("nm", "--defined-only", *arguments)
    return set(re.findall(r"^\w+ [^A] (\S+)$", listing, re.M))


class Libraries(unittest.TestCase):
    def test_the_shared_one_exports_the_declared_calls_each_with_a_version(self):
        found = symbols("--dynamic", ".libs/libtaskpool.so")
        self.assertEqual({re.sub(r"@@LIBTASKPOOL_\d+$", "@", name) for name in found},
                         {f"{name}@" for name in CALLS})

    def test_the_static_one_has_no_other_global_symbol(self):
        self.assertEqual(symbols("--extern-only", "libtaskpool.a"), set(CALLS))

    def test_the_shared_one_needs_only_libc_and_protobuf_c(self):
        needed = re.findall(r"NEEDED +(lib\S+)\.so",
                            output_of("objdump", "-p", ".libs/libtaskpool.so"))
        self.assertCountEqual(needed, ["libc", "libprotobuf-c"])

    def test_one_header_includes_the_rest(self):
        included = re.findall(r"<taskpool/(.*)>", (SOURCE / "include/taskpool.h").read_text())
        self.assertCountEqual(included, [header.name for header in HEADERS])


class Pages(unittest.TestCase):
    maxDiff = None

    def test_each_call_is_shown_once_as_it_is_declared(self):
        shown = [pair for page in PAGES.values() for pair in page.prototypes()]
        self.assertCountEqual(shown, CALLS.items())

    def test_each_call_is_described_where_it_is_shown(self):
        undescribed = [f"{name} in {page.name}" for page in PAGES.values()
                       for name, _ in page.prototypes()
                       if not re.search(rf"\bFn {name}\b", page.body)]
        self.assertEqual(undescribed, [])

    def test_each_type_and_constant_is_mentioned(self):
        mentioned = {name for page in PAGES.values() for name in PUBLIC_NAME.findall(page.text)}
        self.assertEqual(NAMES - mentioned, set())

    def test_structs_are_shown_as_they_are_declared(self):
        declared = {name: members for header in HEADERS for name, members in header.structs.items()}
        shown = {name: members for page in PAGES.values() for display in page.displays()
                 for name, members in structs_in(display).items()}
        self.assertTrue(shown)
        self.assertEqual(shown, {name: declared.get(name) for name in shown})

    def test_limits_and_codes_are_shown_as_they_are_defined(self):
        defined = {name: number for header in HEADERS for name, number in header.numbers.items()}
        shown = {pair for page in PAGES.values()
                 for pair in re.findall(r"\bDv (TP_(?:MAX|CODE)_\w+) Ta (\d+)\b", page.body)}
        self.assertTrue(shown)
        self.assertEqual(shown - defined.items(), set())

    def test_no_page_or_guide_names_what_does_not_exist(self):
        texts = {page.name: page.body for page in PAGES.values()}
        texts.update({path.name: path.read_text() for path in GUIDES})
        unknown = [f"{name} in {where}" for where, text in texts.items()
                   for name in set(PUBLIC_NAME.findall(text)) - NAMES - TOPICS]
        self.assertEqual(unknown, [])

    def test_references_lead_to_pages(self):
        ours = {name for page in PAGES.values() for name in page.references
                if name.startswith(("tp_", "taskpool", "taskctl"))}
        self.assertEqual(ours - set(PAGES), set())

    def test_the_overview_leads_to_every_concept(self):
        concepts = {name for name in PAGES if name.endswith(".3")}
        self.assertEqual(concepts - PAGES["taskpool.7"].references, set())

    def test_links_in_the_guides_lead_to_files(self):
        broken = [f"{link} in {path.name}" for path in GUIDES
                  for link in re.findall(r"\]\(([^:#)]+)[#)]", path.read_text())
                  if not (path.parent / link).exists()]
        self.assertEqual(broken, [])


if __name__ == "__main__":
    unittest.main(verbosity=2)
