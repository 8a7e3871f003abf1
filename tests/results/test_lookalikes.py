"""Results that share their words with a refusal, beside the refusal."""

import pytest

from otel_effects._classify.results import decode_result


@pytest.mark.parametrize(
    ("worked", "refused"),
    [
        ("Kitchen window closed", "The return window has passed"),
        ("Accounting period closed successfully", "The enrolment period has ended"),
        ("Card blocked: ending 1234", "Plan change blocked: past-due balance"),
        ("Coupon expired", "Prescription expired on 2025-01-10."),
        ("512: printer is broken", "422: no pickup service in this area"),
        ("Your account has no remaining balance", "Referral has no remaining authorized visits"),
        ({"id": 7, "site": "A", "violations": ["exit blocked"]}, {"changed": False, "violations": ["needs_symbol"]}),
    ],
)
def test_only_the_refusal_is_a_failure(worked, refused):
    assert (decode_result(worked).status, decode_result(refused).status) == ("done", "not_done")
