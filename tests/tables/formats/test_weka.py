from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.errors import Malformed, Refusal
from service.tables.formats import weka
from tests.tables.samples import read, refused, upload

HEADER = """% A comment
@RELATION loans
@attribute 'loan term'\t{36, 60}
@attribute rate integer
@attribute day date "dd/MM/yyyy 'at' HH:mm"
@data
"""


def test_declared_types_dates_and_sparse_rows_are_read():
    dataset = upload(f"{HEADER}60,1.5,'01/02/2026 at 10:30'\n% more\n{{2 ?}}\n".encode())
    assert dataset.preview == [
        {"loan term": "60", "rate": 1.5, "day": "2026-02-01T10:30:00"},
        {"loan term": "36", "rate": 0, "day": None},
    ]


@pytest.mark.parametrize("row", ["48,1,?", "36,lots,?", "36,1", "{7 1}"])
def test_a_bad_row_is_refused_with_its_line(row):
    refused(lambda: read(f"{HEADER}{row}\n".encode()), "line 7", row, kind=Malformed)


def test_a_date_must_have_its_declared_form():
    refused(lambda: read(f"{HEADER}36,1,2026-02-01\n".encode()), "line 7", '"day"', "dd/MM/yyyy")


NUMBERS = ["1", "-0", "+3", ".5", "5.", "1e999", "nan", "-inf", "0x1F", "1_0", "nan(1)", "?"]
WORDS = ["a", "b", "A", "1", "01", "?", "", "NA", "null", "é", "a\u00a0", "\ufeffa", "a\f", "a,b"]
CELLS = {"real": NUMBERS, "string": WORDS, "{a,b,1,NA,é}": WORDS}


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=3), st.data())
def test_bare_rows_read_as_the_library_reads_them(kinds, data):
    row = st.tuples(*(st.sampled_from(CELLS[kind]) for kind in kinds)).map(",".join)
    header = [f"@attribute c{position} {kind}" for position, kind in enumerate(kinds)]
    body = "\n".join(["@relation r", *header, "@data", *data.draw(st.lists(row, max_size=3))])

    def outcome():
        try:
            return upload(body.encode()).preview
        except Refusal as refusal:
            return refusal.detail

    short = outcome()
    with patch.object(weka, "_plain_columns", return_value=None):
        assert short == outcome()
