"""Fits one model, and reduces it to the form in which it is stored."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from otel_effects._classify.claims.models.features import BIAS, features_of_order, features_of_token, tokens_of
from otel_effects._classify.claims.models.linear import SCALE, ZERO
from scripts.train_claims.examples import Line

# A feature is scaled down to penalise its weight more. A word has many groups of letters, and a common feature, such as
# an article, picks up weight by chance. These were chosen by training on one file and testing on another.
_LETTER_GROUP = 0.6
_BY_FREQUENCY = -0.2
_INVERSE_PENALTY = 4.0


def fit(lines: Sequence[Line], labels: Sequence[str], most_features: int, *, in_order: bool) -> dict[str, Any]:
    rows = [(line, sentence) for line in lines for sentence in line.sentences]
    vectorizer = DictVectorizer()
    values = vectorizer.fit_transform(_values_of(sentence, in_order) for _, sentence in rows)
    answers = [labels.index(line.label) for line, _ in rows]
    # A line's expansions are near copies, so each counts for less than a sentence written by itself.
    shares = [len(line.sentences) ** -0.5 for line, _ in rows]

    uses = (values > 0).T @ numpy.square(shares)
    names = vectorizer.get_feature_names_out()
    scales = (uses / 5 + 0.2) ** _BY_FREQUENCY * [_LETTER_GROUP if name[0] == "~" else 1 for name in names]

    def fitted(columns: Any) -> Any:
        scaled = values[:, columns].multiply(scales[columns]).tocsr()
        return LogisticRegression(C=_INVERSE_PENALTY, max_iter=300).fit(scaled, answers, shares)

    # Fitted twice: once to find the features that matter most, and again with only those.
    kept = numpy.flatnonzero(values.getnnz(axis=0) > 1)
    worth = numpy.ptp(fitted(kept).coef_, axis=0) * scales[kept] * uses[kept] ** 0.25
    kept = numpy.sort(kept[numpy.argsort(-worth, kind="stable")[:most_features]])
    model = fitted(kept)

    weights = (model.coef_ * scales[kept]).T
    stored = numpy.clip(numpy.rint(numpy.vstack([model.intercept_, weights]) * SCALE) + ZERO, 0, 255)
    features = [BIAS, *(name.removeprefix("~") for name in names[kept])]
    return {"labels": list(labels), "features": features, "weights": stored.astype(numpy.uint8).tobytes().hex()}


def _values_of(sentence: str, in_order: bool) -> Counter[str]:
    """The count of each feature. Groups of letters are marked with a tilde."""
    tokens = tokens_of(sentence)
    values = Counter(features_of_order(tokens) if in_order else ())
    for word, *groups in map(features_of_token, tokens):
        values.update([word, *(f"~{group}" for group in groups)])
    return values
