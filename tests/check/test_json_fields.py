"""Single fields of OTLP/JSON."""

import pytest

from otel_effects._otlp import OtlpError
from otel_effects._otlp.from_json import spans_from_json


def spans_with(**fields):
    span = {"traceId": "1" * 32, "spanId": "2" * 16, **fields}
    return spans_from_json({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})


@pytest.mark.parametrize("time", ["1800000000000000000", 1_800_000_000_000_000_000, 1.8e18, "1.8e18", "18E+17"])
def test_every_spelling_of_an_integer(time):
    assert spans_with(startTimeUnixNano=time)[0].start == 18 * 10**17


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"endTimeUnixNano": "noon"}, "a time must be a whole number; it is 'noon'"),
        ({"endTimeUnixNano": "1e999999999"}, "a time must be a whole number"),
        ({"attributes": [{"key": "n", "value": {"intValue": []}}]}, "an intValue must be a whole number"),
        ({"attributes": [{"key": "n", "value": {"doubleValue": "much"}}]}, "a doubleValue must be a number"),
        ({"attributes": [None]}, "an object or a list is expected"),
    ],
)
def test_a_bad_field_is_named_in_plain_words(fields, cause):
    with pytest.raises(OtlpError, match=rf"spans\[0\]: .*{cause}"):
        spans_with(**fields)


@pytest.mark.parametrize(
    ("encoded", "text"),
    [("Wm/Dqz8+Pg==", "Zoë?>>"), ("Wm_Dqz8-Pg", "Zoë?>>"), ("/w==", "\ufffd"), ("", ""), ("no base64!", "no base64!")],
)
def test_bytes_are_the_text_that_protobuf_gives(encoded, text):
    [span] = spans_with(attributes=[{"key": "b", "value": {"bytesValue": encoded}}])
    assert span.attributes == {"b": text}
