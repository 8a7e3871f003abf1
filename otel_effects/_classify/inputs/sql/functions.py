"""Tells whether a query calls a function that may write."""

from typing import Final

from otel_effects._classify.lexicon.words import word_set
from otel_effects._classify.patterns import lazy
from otel_effects._model.evidence import Step

CALLS_UNKNOWN: Final = Step("opaque", "run_function", "it calls a database function that is not known")
# Words that may stand before a bracket in a query: keywords, types, and functions that change nothing.
_HARMLESS: Final = word_set(
    """select from where and or not in on as by join using exists any all some over filter group values union except
    intersect when then else case having between like ilike is distinct lateral materialized limit offset top with
    explain rollup cube sets grouping partition pivot unpivot apply table row array match return interval zone qualify
    varchar nvarchar char decimal numeric float count sum avg min max median mode stddev variance corr round floor ceil
    ceiling abs mod power pow sqrt exp ln log sign trunc truncate random rand greatest least coalesce nullif ifnull
    isnull nvl if iif iff decode cast convert extract lower upper initcap length len trim ltrim rtrim substr substring
    replace concat left right lpad rpad position instr strpos charindex reverse format printf md5 hex now date time
    datetime timestamp year month week day hour minute quarter age strftime julianday unixepoch curdate getdate dateadd
    datediff datepart timestampdiff rank ntile lag lead unnest version database user typeof total listagg countif split
    collect size id labels type keys properties row_number dense_rank percent_rank first_value last_value group_concat
    generate_series split_part concat_ws char_length from_unixtime unix_timestamp read_csv read_csv_auto read_parquet
    sqlite_version copy against contains struct toarray pretty sort skip project objectid isodate"""
)
_HARMLESS_FAMILY = lazy(
    r"(?:jsonb?|array|string|regexp|st|to|date|time|timestamp|current|percentile|approx|bool|safe|try|stddev|var|pragma"
    r"|pg_get|pg_catalog\.pg_get)_\w+|pg_\w*size\w*|pg_typeof"
)
_REVERSED_CALL = lazy(r"""\( ?([\w."]+)(?![\w."])(?! (?:sa|htiw|evisrucer)\b)""")
_COLUMNS_OF_A_CTE = lazy(r", ?\w{1,60} ?\([\w, ]{1,300}\) as \(")


def calls_unknown(statement: str) -> bool:
    if statement.startswith("with"):
        statement = _COLUMNS_OF_A_CTE().sub(" as (", statement)
    # Backwards, a call opens with its bracket, which a regex finds far faster than the start of each word.
    names = {name[::-1] for name in set(_REVERSED_CALL().findall(statement[::-1]))}
    return any(not (name.isdigit() or _HARMLESS_FAMILY().fullmatch(name)) for name in names - _HARMLESS)
