"""Reads the logs of NVRTC, of ptxas and of the driver's PTX compiler."""

from __future__ import annotations

import re
from collections.abc import Sequence

from kernbind_contract import KernelResources, ProgramDiagnostic, Severity, SourceLocation

GENERATED_PTX = "<generated PTX>"
FRONT_END_FAILED = re.compile(r"\d errors? detected|Error limit reached")
MOST_ERRORS = 100
"""NVRTC stops there."""
_SEVERITIES = {
    "error": Severity.ERROR,
    "fatal": Severity.ERROR,
    "warning": Severity.WARNING,
    "note": Severity.INFO,
    "remark": Severity.INFO,
    "info": Severity.INFO,
}
_SAYS = (
    r"(?i:(?:catastrophic |internal |command-line )?"
    rf"(?P<severity>{'|'.join(_SEVERITIES)}))(?: #\d+(?:-D)?)? *: ?(?P<message>.*)"
)
_HEADS = [
    re.compile(place + _SAYS)
    for place in (
        r"(?:ptxas |nvrtc: |At end of source: )?",
        r"ptxas [^;]*, line (?P<ptx_line>\d{1,9}); ",
        r"(?P<file>\S.*?)\((?P<line>\d{1,9})\): ",
    )
]
# Statistics, totals, and advice that is about no line of the source.
_NOISE = re.compile(
    r"ptxas +(info|\.) |Remark: The warnings can be suppressed|Compilation terminated"
    r"|\d+ (catastrophic )?errors? (and .*)?detected\b|ptxas fatal +: Ptx assembly aborted"
)
_CARET = re.compile(r"  [ \t]*\^")
_ENTRY_FILE = "__nv_name_map"
_ENTRY_ECHO = "#pragma nv_mangled_name"
_RENDERED_DIAGNOSTICS = 20
_RENDERED_CHARACTERS = 800


def parse_log(log: str, name: str) -> tuple[ProgramDiagnostic, ...]:
    """The diagnostics in a log. Lines of PTX are placed in the file `name`."""
    blocks: list[tuple[dict[str, str], list[str]]] = []
    body: list[str] = []
    for line in log.replace("\0", "").split("\n"):
        if _NOISE.match(line):
            body = []
        elif head := next(filter(None, (pattern.match(line) for pattern in _HEADS)), None):
            body = []
            blocks.append((head.groupdict(), body))
        elif line.strip():
            body.append(line.rstrip())
    return tuple(_diagnostic(head, body, name) for head, body in blocks)


def _diagnostic(head: dict[str, str], body: list[str], name: str) -> ProgramDiagnostic:
    echo, column = "", None
    caret = next((i for i, line in enumerate(body) if i and _CARET.fullmatch(line)), None)
    if caret is not None:
        echo, column = body[caret - 1], _column(body[caret - 1], body[caret])
        body = body[: caret - 1] + body[caret + 1 :]
    message = "\n".join([head["message"].strip(), *(f"  {line.strip()}" for line in body)])

    location = None
    if head.get("file") == _ENTRY_FILE:
        message = f"in the entry `{echo.replace(_ENTRY_ECHO, '').strip()}`: {message}"
    elif "file" in head:
        location = SourceLocation(file=head["file"], line=max(int(head["line"]), 1), column=column)
    elif "ptx_line" in head:
        location = SourceLocation(file=name, line=max(int(head["ptx_line"]), 1))
    severity = _SEVERITIES[head["severity"].lower()]
    return ProgramDiagnostic(severity=severity, message=message, location=location)


def _column(echo: str, caret: str) -> int:
    """The caret is placed in bytes, under a line indented by two. A column counts characters."""
    raw = echo.replace("\N{REPLACEMENT CHARACTER}", "?").encode(errors="replace")
    return len(raw.ljust(len(caret))[2 : len(caret) - 1].decode(errors="ignore")) + 1


def parse_resources(log: str) -> dict[str, KernelResources]:
    """What `ptxas -v` says that each kernel uses, by symbol."""
    resources = {}
    for report in log.split("Compiling entry function '")[1:]:
        symbol, _, figures = report.partition("'")
        resources[symbol] = KernelResources(
            registers=_figure(figures, "registers"),
            shared_bytes=_figure(figures, "bytes smem"),
            local_bytes=_figure(figures, "bytes stack frame"),
            spill_bytes=_figure(figures, "bytes spill stores"),
        )
    return resources


def _figure(report: str, unit: str) -> int:
    # The kernel's own figures come before those of the functions that it calls.
    found = re.search(rf" (\d{{1,18}}) {unit}", report)
    return int(found[1]) if found else 0


def render(diagnostics: Sequence[ProgramDiagnostic]) -> str:
    """The diagnostics as a compiler prints them, cut to a length that suits an exception."""
    shown = list(diagnostics)
    if len(shown) > _RENDERED_DIAGNOSTICS:
        errors = [each for each in shown if each.severity is Severity.ERROR]
        shown = (errors or shown)[:_RENDERED_DIAGNOSTICS]
    lines = [_render_one(diagnostic) for diagnostic in shown]
    if hidden := len(diagnostics) - len(shown):
        lines.append(f"... and {hidden} more in the report's diagnostics")
    return "\n".join(lines)


def _render_one(diagnostic: ProgramDiagnostic) -> str:
    message = diagnostic.message
    if len(message) > _RENDERED_CHARACTERS:
        message = f"{message[:_RENDERED_CHARACTERS]}..."
    place = ""
    if at := diagnostic.location:
        place = ":".join(str(part) for part in (at.file, at.line, at.column) if part) + ": "
    return f"{place}{diagnostic.severity.name.lower()}: {message}"
