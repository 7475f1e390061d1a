"""The library's interface, as the headers declare it and as the man pages show it."""
import re
import shlex
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
PUBLIC_NAME = re.compile(r"\b(?:tp|TP)_\w*[^\W_]\b")


def tokens(code):
    """The same text for the same code, however it is laid out."""
    return " ".join(re.findall(r"\w+|\S", code))


def without_comments(code):
    return re.sub(r"/\*.*?\*/", " ", code, flags=re.S)


def structs_in(code):
    pattern = r"\bstruct (tp_\w+) \{(.*?)\}"
    return {name: tokens(members)
            for name, members in re.findall(pattern, without_comments(code), re.S)}


class Header:
    def __init__(self, path):
        self.name = path.name
        self.code = without_comments(path.read_text())
        self.names = set(PUBLIC_NAME.findall(self.code))
        self.structs = structs_in(self.code)
        self.numbers = dict(re.findall(r"\b(TP_\w+) (?:= )?(\d+)U?\b", self.code))

    def prototypes(self):
        code = re.sub(r"^#(.*\\\n)*.*|__attribute__\(\(.*\)\)", "", self.code, flags=re.M)
        found = re.finditer(r"^(?!typedef)\w[\w *]*?\b(tp_\w+)\([^;{]*\)(?=\s*;)", code, re.M)
        return {each[1]: tokens(each[0]) for each in found}


class Page:
    def __init__(self, path):
        self.name = path.name
        self.text = path.read_text()
        self.synopsis = "".join(re.findall(r"^\.Sh SYNOPSIS\n(.*?)^\.Sh", self.text, re.M | re.S))
        self.body = self.text.partition(".Sh DESCRIPTION")[2]
        self.references = {f"{name}.{section}" for name, section
                           in re.findall(r"\bXr (\S+) (\d)", self.text)}

    def prototypes(self):
        """As pairs, so that a call which is shown twice is seen."""
        one_a_line = self.synopsis.replace("\n.Fa", "")
        for result, words in re.findall(r"^\.Ft (.*)\n\.F[no] (.*)", one_a_line, re.M):
            name, *parameters = shlex.split(words)
            yield name, tokens(f"{' '.join(shlex.split(result))} {name}({', '.join(parameters)})")

    def displays(self):
        """The literal displays, as a reader sees them."""
        for text in re.findall(r"^\.Bd -literal[^\n]*\n(.*?)^\.Ed", self.text, re.M | re.S):
            yield text.replace(r"\&", "").replace(r"\e", "\\")


HEADERS = [Header(path) for path in sorted(SOURCE.glob("include/taskpool/*.h"))]
PAGES = {path.name: Page(path) for path in sorted(SOURCE.glob("man/*.[1-8]"))}
