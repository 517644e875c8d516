"""ACKs, as python-hl7 reads them."""

import hl7
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.formats.hl7v2.ack import acknowledge
from app.formats.hl7v2.envelope import find_numbers, read_header, split_messages

HEADER = "MSH|^~\\&|LAB^1.2.3^ISO|NORTH|WARDCAST|SOUTH|202603010700||ORU^R01^ORU_R01|A\\T\\7|T|{}"
CAUSE = "a|b^c~d\\e&f"


def ack_of(message, code="AA", encoding="utf-8", **error):
    body = message if isinstance(message, bytes) else message.encode(encoding)
    error = {"location": "OBX[3]-5", "reason": "missing_field", "detail": CAUSE} | error
    content = acknowledge(read_header(body), code, None if code == "AA" else error).content
    return hl7.parse(content, encoding=encoding)


def test_an_ack_goes_back_to_the_sender_with_its_control_id_version_and_processing_id():
    ack = ack_of(HEADER.format("2.5.1"))

    msh = [str(field) for field in ack.segment("MSH")]
    assert msh[3:7] == ["WARDCAST", "SOUTH", "LAB^1.2.3^ISO", "NORTH"]
    assert (msh[9], msh[11], msh[12]) == ("ACK^R01^ACK", "T", "2.5.1")
    assert hl7.parse_datetime(msh[7]).tzinfo is not None
    assert msh[10] != ack_of(HEADER.format("2.5.1"))["MSH.F10"]
    assert [str(segment) for segment in ack[1:]] == ["MSA|AA|A\\T\\7"]


def test_an_error_gives_its_place_its_code_from_table_0357_and_its_cause_as_text():
    ack = ack_of(HEADER.format("2.5.1"), "AE")

    fields = [str(field) for field in ack.segment("ERR")]
    assert fields[2:5] == ["OBX^3^5", "101^Required field missing^HL70357", "E"]
    assert (ack["MSA.F3"], ack["ERR.F8"]) == (CAUSE, f"{CAUSE} (OBX[3]-5)")


def test_before_version_2_5_an_error_has_one_field():
    ack = ack_of(HEADER.format("2.3"), "AE")

    assert str(ack.segment("MSH")[9]) == "ACK^R01"
    assert len(ack.segment("ERR")) == 2
    assert [ack[f"ERR.F1.R1.C{number}"] for number in (1, 2, 3)] == ["OBX", "3", "5"]
    assert (ack["ERR.F1.R1.C4.S1"], ack["MSA.F3"]) == ("101", CAUSE)


def test_an_ack_uses_the_senders_delimiters():
    ack = ack_of("MSH!$*@%!LAB!H!!!202603010700!!ADT$A01!9!P!2.8", "AE", detail="a!b$c|d\rMSA!AA")

    assert str(ack).startswith("MSH!$*@%!WARDCAST!!LAB!H!")
    assert [str(segment) for segment in ack.segments("MSA")] == ["MSA!AE!9"]
    assert str(ack.segment("ERR")[8]) == "a@F@b@S@c|d MSA@F@AA (OBX[3]-5)"


@pytest.mark.parametrize(("declared", "codec"), [("8859/1", "latin-1"), ("UNICODE UTF-8", "utf-8")])
def test_an_ack_uses_the_senders_character_set(declared, codec):
    message = f"MSH|^~\\&|LAB|HÔPITAL|||1||ORU^R01|1|P|2.5||||||{declared}"

    ack = ack_of(message, "AE", codec, detail="µmol")

    assert (ack["MSH.F6"], ack["MSH.F18"], ack["MSA.F3"]) == ("HÔPITAL", declared, "µmol")


@pytest.mark.parametrize(
    "body", [b"MSH||A|B|C|D|1||ORU|77|P|2.5", "MSH|^~\\&|A|B|C|D|1||ORU|77|P|2.5".encode("utf-16")]
)
def test_the_control_id_is_found_in_a_damaged_or_wide_header(body):
    assert ack_of(body, "AE")["MSA.F2"] == "77"


@given(st.sampled_from([b"", b"MSH", b"MSH|^~\\&|", b"MSH|^~|"]), st.binary(), st.text())
def test_any_bytes_get_an_ack_that_fits_in_a_frame(start, rest, cause):
    error = {"location": "body", "reason": "bad_message", "detail": cause}

    content = acknowledge(read_header(start + rest), "AE", error).content

    assert [line[:3] for line in content.split(b"\r")] == [b"MSH", b"MSA", b"ERR", b""]
    assert not {0x0B, 0x1C, 0x0A} & set(content)
    assert hl7.parse(content, encoding="latin-1")["MSA.F1"] == "AE"
    find_numbers(start + rest)


def test_a_batch_is_split_at_headers_and_not_at_a_comment_that_looks_like_one():
    first = b"BHS|^~\\&\rMSH|^~\\&|A\rNTE|1||stains\nMSH-2 intact; see MSH|^~\\&|\r"
    second = b"MSH|^~\\&|B\rBTS|2\r"

    assert split_messages(first + second, 10) == [first, second]


def test_numbers_are_made_out_in_a_message_that_cannot_be_read():
    body = b"MSH|broken\rPID|1||7^^^H~A\\T\\8^^^LAB\rnonsense\rPV1|1|I" + b"|" * 17 + b"V9^^^H"

    assert find_numbers(body) == (["V9"], ["7", "A&8"])
