"""The names in bound modules, which users' code depends on."""

import pytest

from kernbind_codegen.kernels.python import naming
from tests.cli.commands import bind_text, imported


@pytest.mark.parametrize(
    ("c", "python"),
    [
        ("sum", "sum"),
        ("load", "load"),
        ("_private", "_private"),
        ("ns::scale<__half>", "ns_scale_half"),
        ("Vec<int, -1>", "Vec_int_minus_1"),
        ("array<int, 3UL>", "array_int_3"),
        ("fill(const float*, int)", "fill_const_float_ptr_int"),
        ("lambda", "lambda_"),
        ("program", "program_"),
        ("_kernels", "kernels_"),
        ("__init__", "init___"),
        ("__1", "x1_"),
    ],
)
def test_a_kernel_is_named(c, python):
    assert naming.assign([c], naming.IN_KERNELS) == [python]


def test_order_does_not_decide_who_keeps_a_name():
    wanted = {"a::b": "a_b__", "a<b>": "a_b___", "a_b": "a_b", "a_b_": "a_b_"}
    for names in (list(wanted), list(reversed(wanted))):
        assert naming.assign(names, ()) == [wanted[name] for name in names]


def test_types_with_one_name_or_none_get_one_class_each(tmp_path):
    source = """
        namespace a { struct P { float* x; }; }
        namespace b { struct P { int* x; }; }
        struct Node { Node* next; struct { int depth; } inner; enum { Red } colour; };
        __global__ void k(a::P p, b::P q, Node node, const Node* nodes, a::P* again) {}"""
    module = imported(bind_text(tmp_path, "twins", source))
    classes = [name for name, value in vars(module).items() if hasattr(value, "dtype")]
    assert [name for name in classes if name != "np"] == ["P", "P_", "Node_inner", "Node"]
    assert module.Node_colour.Red == 0
