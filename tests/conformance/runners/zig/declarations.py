"""Zig checks only what is used, so this writes a use of all that a package's root declares."""

import re

_DECLARATION = re.compile(
    r"^(?P<margin> *)pub (?:const (?P<constant>\S+?)[: ]|"
    r"fn (?P<function>\S+?)\((?P<parameters>.*?)\) (?P<result>type|void|Error!)[^\n]*\n"
    r"(?P<body>.*?[;{])$)",
    re.MULTILINE | re.DOTALL,
)
_ANYTHING = {
    "any": ".{ .a = 1 }",
    "each": ".{ 1, null }",
    "typed": "@as(f32, 1)",
    "array": "&.{}",
}


def uses(module, root):
    """A block that calls each function, with `f32` for each type, and resolves each constant."""
    text = re.sub(r"(?m)^ *//.*\n", "", root)
    lines, owner = [], None
    for found in _DECLARATION.finditer(text):
        scope = owner if found["margin"] else f'@import("{module}")'
        use = f"{scope}.{found['constant'] or found['function']}"
        if found["function"]:
            parameters = re.findall(r"(\w+): (type\b|anytype)?", found["parameters"])
            body = text[found.end("result") :]
            use += f"({', '.join(_argument(*each, body) for each in parameters)})"
        owner = owner if found["margin"] else use
        is_fallible = found["result"] == "Error!"
        lines.append(f"_ = {use} catch {{}};" if is_fallible else f"resolve({use});")
    return "\n".join(lines)


def _argument(name, type, body):
    if type == "anytype":
        return _ANYTHING[re.search(rf"ffi\.(\w+)\((?:\w+, )?{name}\)", body)[1]]
    return "f32" if type else "undefined"


def program(roots):
    """`roots` has the text of each module's root, by the module's name."""
    body = "\n".join(uses(module, root) for module, root in roots.items())
    return f"""
        fn resolve(declared: anytype) void {{
            if (@TypeOf(declared) == type) _ = @typeInfo(declared);
        }}
        export fn everything() void {{
            @setEvalBranchQuota(100_000);
            {body}
        }}
    """
