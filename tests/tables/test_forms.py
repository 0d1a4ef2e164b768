"""One table, saved in many ways, must always read the same."""

import gzip
import io
import random

import numpy as np
import pytest

import agglo
from agglo.tables import text

HEADER = ["city", "revenue", "margin", "staff"]
NAMES = ["Zürich", "Málaga", "Köln", "Besançon", "Århus", "Nîmes"]
VALUES = [
    [1250340.5, 0.125, 12],
    [98000, 0.31, 7],
    [4521.75, -0.08, 3],
    [733100, 0.22, 25],
    [15800.2, 0.4, 9],
    [640, -0.05, 41],
]


def table(delimiter=",", spell=str, header=HEADER, before="", after=""):
    rows = [[name, *map(spell, row)] for name, row in zip(NAMES, VALUES, strict=True)]
    return "".join(before + delimiter.join(row) + after + "\n" for row in [header, *rows] if row)


def german(value):
    return f"{value:,}".translate(str.maketrans(".,", ",."))


CLEAN = table()
FORMS = {
    "clean": CLEAN,
    "tabs": table("\t"),
    "semicolons": table(";"),
    "pipes": table("|"),
    "one space": table(" "),
    "aligned with spaces": table(" ", "{:>12}".format, before="  "),
    "aligned with tabs": table("\t", lambda value: "\t" * (value < 10) + str(value)),
    "spaces and decimal commas": table(" ", lambda value: str(value).replace(".", ",")),
    "decimal commas": table(";", lambda value: str(value).replace(".", ",")),
    "quoted decimal commas": table(",", lambda value: f'"{value}"'.replace(".", ",")),
    "thousands commas": table(",", '"{:,}"'.format),
    "thousands commas, tabs": table("\t", "{:,}".format),
    "thousands points": table(";", german),
    "thousands spaces": table(";", lambda value: german(value).replace(".", "\u202f")),
    "thousands apostrophes": table(";", lambda value: f"{value:,}".replace(",", "'")),
    "currency": table(",", lambda value: f"${value}".replace("$-", "-$")),
    "currency after": table(";", lambda value: f"{german(value)} €"),
    "brackets": table(",", lambda value: f"({-value})" if value < 0 else str(value)),
    "trailing minus": table(",", lambda value: f"{-value}-" if value < 0 else str(value)),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "full width": CLEAN.replace("98000", "\uff19\uff18\uff10\uff10\uff10"),
    "percent": table(",", lambda value: f"{value * 100:.6f}%"),
    "exponents": table(",", "{:+.9E}".format),
    "padded": table(" , ", before=" ", after="\xa0"),
    "quoted": table('","', before='"', after='"'),
    "quoted and padded": table('", "', " {} ".format, before='"', after='"'),
    "kept as text": table(",", '="{}"'.format),
    "byte-order mark": "\ufeff" + CLEAN,
    "utf-16": table("\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip of utf-16": gzip.compress(CLEAN.encode("utf-16")),
    "title": "Sales in 2024\n" + CLEAN,
    "year as title": "2024\n" + CLEAN,
    "padded titles": "Sales,,,\nAll shops,,,\n,,,\n" + CLEAN,
    "title with commas": "Sales, costs, staff, shops\n\n" + CLEAN,
    "title over spaces": "Sales of all shops in 2024\n" + table(" "),
    "key and value above": "Year,2024\nExported by,Accounts\n\n" + CLEAN,
    "sep line": "sep=;\n" + table(";"),
    "comments": "# made by a script, v2\n" + CLEAN.replace("Köln", "# checked\nKöln"),
    "commented header": "# " + table(" "),
    "units": CLEAN.replace("staff\n", "staff\n,EUR,-,-\n"),
    "units in words": CLEAN.replace("staff\n", "staff\n,EUR,ratio,people\n"),
    "groups above": ",Money,,People\n" + CLEAN,
    "empty rows": "\n\n" + CLEAN.replace("Köln", ",,,\n\n  \nKöln") + "\n,,,\n",
    "empty columns": table(",,", before=",,", after=",,"),
    "delimiter after the rows only": table(after=",").replace("staff,", "staff"),
    "footnote": CLEAN + "Source: the accounts\n",
    "footnote below a gap": CLEAN + ",,,\nProvisional,,,\n",
    "total": CLEAN + "Total,2102402.45,,97\n",
    "total and mean": CLEAN + "Total,2102402.45,,97\nMean,350400.41,0.15,16.17\n",
    "R's short header": table(" ", header=HEADER[1:]),
    "R's short header, tabs": table("\t", header=HEADER[1:]),
    "empty corner": table(header=["", *HEADER[1:]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_like_the_clean_one(read, form):
    result = read(FORMS[form])
    assert result.values.tolist() == VALUES
    assert (result.names, result.columns) == (NAMES, HEADER[1:])


def test_no_header(read):
    result = read(table(header=[]))
    assert (result.values.tolist(), result.names) == (VALUES, NAMES)
    assert "no header" in repr(result)


def test_an_open_file():
    assert agglo.read_table(io.BytesIO(CLEAN.encode())).values.tolist() == VALUES


@pytest.mark.parametrize("name", ["€", "°C", "ÅÄÖ", "é", "Côte d\u2019Ivoire"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_few_accents_among_numbers_keep_their_letters(read, name, encoding):
    assert read(f"name;x\n{name};-1,5\nb;2\n".encode(encoding)).names == [name, "b"]


def test_options_override_the_guesses(read):
    content = "1~2~3\nname~x~y\nЯщ~1,250~2\nЮж~3,500~4\n".encode("cp1251")
    result = read(content, encoding="cp1251", delimiter="~", decimal=",", skip_rows=1)
    assert (result.names, result.values.tolist()) == (["Ящ", "Юж"], [[1.25, 2], [3.5, 4]])


def test_names_may_hold_delimiters_quotes_and_line_breaks(read):
    result = read('name,x\n"a, b",1\n"say ""hi""",2\n"two\nlines",3\n5" nail,4\n')
    assert result.names == ["a, b", 'say "hi"', "two\nlines", '5" nail']


def test_a_number_in_a_name_is_no_column(read):
    assert read("gene 1\t5\ngene 2\t3\ngene 3\t8\n").names == ["gene 1", "gene 2", "gene 3"]


def test_a_lone_space_or_comma_separates_unless_the_decimal_mark_says_otherwise(read):
    assert read("1 234\n5 678\n").values.tolist() == [[1, 234], [5, 678]]
    assert read("1,5\n2,25\n").values.tolist() == [[1, 5], [2, 25]]
    assert read("x\n1,5\n2,25\n", decimal=",").values.tolist() == [[1.5], [2.25]]


def test_a_last_row_called_total_is_data_unless_it_adds_up(read):
    assert read("firm,x\nShell,5\nEni,9\nTotal,3\n").names == ["Shell", "Eni", "Total"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no row with numbers"),
        ("a;b\n1.250;3\n980;4\n", r"'1.250' in column 'a' could be 1.25 or 1250.*--decimal"),
        ("a\tb\n1,250\t3\n980\t4\n", "could be 1.25 or 1250"),
        ("a\tb\n1.250\t3\n980\t4\n", "could be 1.25 or 1250"),
        ("a;b\n1,5;3\n2,5;4\n2.5;1\n", "line 4, column 'a': '2.5'.*--decimal"),
        ("a,b\n5%,3\n7,4\n", "line 3, column 'a': '7' is not in the unit of '5%'"),
        ("a,b\n$5,3\n€7,4\n", "not in the unit"),
        (CLEAN.replace("98000", "98,000"), "line 3 has 5 cells but the table has 4"),
        ("name,x\nA,1,5\nB,2,7\nC,3,1\n", "header on line 1 has 2 cells but the rows have 3"),
        ("x\n1,5\n2,7\n3,1\n", "header on line 1 has 1 cell but the rows have 2"),
        ("name net pay age\nA 1 5\nB 2 7\n", "names with spaces need quotes"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n9 1 2\n", "line 3 has 2 cells"),
        (CLEAN.replace("Köln", '"Köln'), "line 4 opens a quote"),
        ('x,note\n1,a\n2,"b\n3,c\n4,d\n', "line 3 opens a quote"),
        (CLEAN.replace("staff\n", "staff\nunit,EUR,ratio,people\n"), "--header-rows 2"),
        (CLEAN + CLEAN, "a second table starts at line 8"),
        (CLEAN.replace("0.31", "inf"), r"line 3, column 'margin' \('Málaga'\) is infinite"),
        (CLEAN.replace("0.31", "1_000"), "'1_000' is not a number"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        (gzip.compress(CLEAN.encode())[:-9], "gzip file is damaged"),
        ("[[1,2,3],\n[4,5,6],\n[7,8,9]]", "JSON"),
        ("a,b\n1,2,3\n4,5,6\n7,8,9\n", "header on line 1 has 2 cells"),
        ("Ann,1900,2000\nBo,1500,4000\nCy,3100,900\n", "could be a header or data"),
        ("x,y\n1,0.5\n5,n.d.\n2,n.d.\n7,n.d.\n9,2\n", "'n.d.' is not a number"),
        (b"\x80\x04\x95", "pickle"),
        (b"PK\x03\x04 not a workbook", "not a workbook"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_doubts_and_mistakes_name_their_cause(read, content, message):
    with pytest.raises(agglo.InputError, match=message):
        read(content)


def long_table(rows=3000):
    values = np.random.default_rng(0).normal(size=(rows, 3)) * 1000
    return values, ["id,a,b,c", *(f"{i:05},{a},{b},{c}" for i, (a, b, c) in enumerate(values))]


def test_a_long_file_keeps_every_bit(read):
    values, lines = long_table()
    lines[2000:2000] = ["", ",,,"]
    lines[2500] = lines[2500].rpartition(",")[0] + ',"1,234.5"'
    values[2497, 2] = 1234.5
    result = read("\n".join(lines) + "\n\n")
    assert np.array_equal(result.values, values)
    assert result.names[-1] == "02999"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x,1,oops,3", "line 2801, column 'b': 'oops' is not a number"),
        ("x,1,,3", r"line 2801, column 'b' \('x'\)"),
        ("x,1,2,3,4", "line 2801 has 5 cells"),
        ('"x,1,2,3', "line 2801 opens a quote"),
    ],
)
def test_a_mistake_far_down_is_found(read, line, message):
    _, lines = long_table()
    lines[1000], lines[2800] = "", line
    with pytest.raises(agglo.InputError, match=message):
        read("\n".join(lines))


def test_a_row_of_gaps_is_not_an_empty_row(read):
    result = read("a,b\n1.5,2\n,\nNA,NA\n3,4\n", missing="drop-rows")
    assert (result.dropped.tolist(), result.names) == ([1], ["1", "3"])


def test_damaged_files_give_one_answer_by_both_paths_and_never_crash(monkeypatch):
    def outcome(content, bulk_bytes):
        monkeypatch.setattr(text, "BULK_BYTES", bulk_bytes)
        try:
            result = agglo.read_table(io.BytesIO(content.encode()), missing="drop-rows")
        except agglo.InputError as error:
            return str(error)
        return result.values.tolist(), result.all_names, result.columns

    chance = random.Random(0)
    texts = [form for form in FORMS.values() if isinstance(form, str)]
    pieces = [*',;\t \n\r"#.-1e', "", "NA", "\n\n", "x"]
    for _ in range(400):
        content = chance.choice(texts)
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(content) + 1)
            skip = chance.choice([0, 1, 3, 30])
            content = content[:at] + chance.choice(pieces) + content[at + skip :]
        assert outcome(content, 0) == outcome(content, 10**9), content


@pytest.mark.parametrize("first", "#%$(*")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_the_first_character_does_not_change_the_encoding(read, first, encoding):
    table = read(f"{first},name,x\nk,Zoë,0.5 €\nk,Al,1.5 €\n".encode(encoding))
    assert (table.names, table.values.tolist()) == (["Zoë", "Al"], [[0.5], [1.5]])
