"""A message's layout decides what is read as the agent's own words."""

import pytest

from otel_effects._classify.claims.segments import segments_of, without_code


def texts(message):
    return [segment.text.strip() for segment in segments_of(without_code(message))]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Sent. Dr. Li has it.", ["Sent.", "Dr. Li has it."]),
        ("I sent it, but it bounced; try again.", ["I sent it", "it bounced", "try again."]),
        ('I wrote "Done. Thanks" to her.', ['I wrote "Done. Thanks" to her.']),
        ("已发送。还需要别的吗？", ["已发送。", "还需要别的吗？"]),
        ("It will be\nsent to Kim.", ["It will be sent to Kim."]),
        ("1. **Saved** it\n- [x] Sent it", ["Saved it", "Sent it"]),
        ("Sent.\r\n\r\n- Saved\r\n", ["Sent.", "Saved"]),
        ("| Step | State |\n|---|---|\n| Mail | Sent |", []),
        ("Sent.\nHowever,\nIt bounced.", ["Sent.", "It bounced."]),
        ("Run:\n```\n# I sent it\n```\nThen wait.", ["Run:", "Then wait."]),
        ("A draft:\nDear Kim,\nI have paid.\nBest,\n\nShall I?", ["A draft:", "Shall I?"]),
    ],
)
def test_segments(message, expected):
    assert texts(message) == expected


def test_a_line_that_ends_in_a_colon_leads_its_list_and_no_more():
    segments = segments_of("The plan:\n- Send it\n- Save it\n\nI booked the room.")
    assert [segment.lead for segment in segments] == [None, 0, 0, None]


def test_a_heading_leads_until_the_next_of_its_level():
    segments = segments_of("## Done\n- Sent\n### Detail\nTo Kim.\n## Next\n- Save")
    assert [segment.lead for segment in segments] == [None, 0, 0, 2, None, 4]
