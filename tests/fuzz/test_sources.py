from tests.fuzz.fuzzing import damaged_text, fuzz
from tests.fuzz.scanning import scan
from tests.support import ROOT


def test_a_damaged_source_is_scanned_and_keeps_its_lines(sample):
    paths = [sample, *sorted(ROOT.glob("tests/corpus/sources/*.cu"))]
    fuzz(scan, damaged_text, [path.read_text() for path in paths], rounds=60)
