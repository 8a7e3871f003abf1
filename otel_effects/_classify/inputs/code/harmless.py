"""The imports and calls that change nothing outside the running program. Whatever is not listed may write."""

from typing import Final

from otel_effects._classify.inputs.code.source import KEYWORDS, Source
from otel_effects._classify.inputs.code.values import Values
from otel_effects._classify.lexicon.words import word_set
from otel_effects._classify.patterns import lazy

# Every function of these is harmless, but for those that `_MAY_WRITE` matches.
_PURE_MODULES: Final = word_set(
    """__future__ abc base64 binascii bisect calendar cmath collections copy csv dataclasses datetime dateutil decimal
    difflib enum fnmatch fractions functools glob hashlib heapq hmac html itertools json math operator platform pprint
    pytz random re secrets statistics string struct textwrap time traceback typing unicodedata uuid warnings yaml
    zoneinfo bs4 matplotlib numpy pandas scipy seaborn sklearn sympy tabulate tomllib
    path url util querystring lodash"""
)
# These need no import, or are so usual that an earlier cell's is assumed. A bare `calendar` may be the runner's API.
_AT_HAND: Final = word_set(
    "Array BigInt Buffer Date Intl JSON Math Number Object Promise String console json math re datetime np pd plt"
)
# These may be imported, and then each call is judged.
_OTHER_MODULES: Final = word_set(
    """aiohttp asyncio duckdb email httpx io mysql os pathlib psycopg psycopg2 pymysql requests shutil smtplib
    sqlalchemy sqlite3 ssl subprocess sys urllib axios better-sqlite3 child_process fetch fs mysql2 pg"""
)
_MAY_WRITE = lazy(r"(?i)save|write|dump(?:_all)?$|tofile|memmap|store|export|caller|to_(?:sql|gbq|hdf|clipboard)")
_PURE_CALL = lazy(
    r"(?:os\.path|urllib\.parse)\.|(?:sys|process)\.(?:stdout|stderr)\.|(?:sys|process)\.(?:exit|cwd)$",
    r"os\.(?:getcwd|getenv|listdir|scandir|walk|stat|getpid|cpu_count|chdir|environ\.get)$|io\.(?:String|Bytes)IO$",
    r"asyncio\.(?:run|gather|sleep)$|pathlib\.Path(?:\.home|\.cwd)?$|shutil\.(?:which|disk_usage)$",
    r"fs\.(?:promises\.)?(?:readFile|readdir|exists|stat|lstat|access)(?:Sync)?$|smtplib\.SMTP(?:_SSL)?$|ssl\.",
    r"(?:sqlite3|psycopg2?|pymysql|duckdb|mysql\.connector)\.connect$|sqlalchemy\.(?:create_engine|text)$",
    r"(?:requests|httpx|aiohttp)\.(?:Session|(?:Async)?Client|ClientSession|Timeout|auth\.\w+)$|axios\.create$",
    r"pg\.(?:Client|Pool)$|better-sqlite3$|[A-Z]\w*(?:Error|Exception)$",
)
_BUILT_INS: Final = KEYWORDS | word_set(
    """abs all any bin bool bytes callable chr complex dict dir display divmod enumerate exit filter float format
    frozenset hasattr hash hex id int isinstance iter len list map max min next oct ord pow print range repr reversed
    round set slice sorted str sum super tuple vars zip Exception SystemExit __init__ constructor require parseInt
    parseFloat isNaN encodeURIComponent decodeURIComponent setTimeout btoa atob Boolean Error Map Set RegExp URL
    URLSearchParams Headers"""
)
# Harmless whatever they are called on.
_METHODS: Final = word_set(
    """get items keys values count find rfind findall finditer search match fullmatch group groups sub split
    rsplit splitlines partition strip lstrip rstrip lower upper title capitalize casefold startswith endswith format
    encode decode zfill ljust rjust center isdigit isalpha isalnum isspace hexdigest digest most_common strftime
    strptime isoformat timestamp date weekday total_seconds astimezone now json text raise_for_status read readline
    readlines getcode getvalue read_text read_bytes exists is_file is_dir iterdir glob rglob stat with_suffix cursor
    fetchone fetchall fetchmany scalar scalars mappings all any first last head tail describe info sum mean median std
    var min max abs round corr cumsum quantile idxmax idxmin nunique unique value_counts groupby agg sort_values
    sort_index reset_index set_index nlargest nsmallest isna isnull notna notnull isin contains dropna fillna astype
    drop_duplicates duplicated pivot_table iterrows itertuples tolist to_list to_dict to_string to_numpy to_frame
    reshape flatten dot pct_change select_dtypes find_all get_text map apply filter reduce forEach some every includes
    indexOf findIndex slice concat flat flatMap entries has test trim toString toFixed toLowerCase toUpperCase
    toISOString toLocaleString toLocaleDateString getTime startsWith endsWith padStart padEnd substring charAt repeat
    replaceAll localeCompare then catch finally"""
)
# Harmless on what the source made itself. On an object from elsewhere, `tickets.update(...)` may be an API.
_METHODS_OF_ITS_OWN: Final = word_set(
    """index append extend insert add update pop popleft remove discard clear setdefault copy sort reverse push shift
    unshift splice set fill drop merge assign transform sample rolling resample diff rank fit predict plot bar hist
    scatter legend grid set_title set_xlabel set_ylabel close end connect rollback seek starttls ehlo login quit
    add_header attach set_content as_string"""
)
PARTS_OF_A_WRITE: Final = word_set(
    "write writelines writerow writerows writeheader dump safe_dump flush commit rollback begin run close"
)
# These call the function that they are given.
CALLERS: Final = word_set("map apply applymap starmap filter reduce partial forEach flatMap then catch setTimeout agg")
_PLAIN_METHODS: Final = _METHODS - CALLERS - {"get", "head"}


def is_known_module(name: str) -> bool:
    root = name.partition(".")[0].partition("/")[0]
    return root in _PURE_MODULES or root in _OTHER_MODULES


def is_always_harmless(name: str, source: Source) -> bool:
    """A quick answer for most calls: those of a method that only looks, whatever its arguments."""
    root, dot, _ = name.partition(".")
    return (
        bool(dot) and name.rpartition(".")[2] in _PLAIN_METHODS and source.aliases.get(root, root) not in _OTHER_MODULES
    )


def is_harmless(name: str, source: Source, values: Values) -> bool:
    full = source.full_name(name)
    root, method = full.partition(".")[0], full.rpartition(".")[2]
    if "." not in full and (full in _BUILT_INS or full in source.functions):
        return True
    is_imported = any(module.partition(".")[0] == root for module in source.modules)
    if root in _AT_HAND or (is_imported and (root in _PURE_MODULES or root == "email")):
        return root == "csv" or not _MAY_WRITE().search(method)
    if "." in full and root not in _OTHER_MODULES and method in _METHODS:
        return True
    if _PURE_CALL().match(full):
        return True
    return "." in full and root not in _OTHER_MODULES and _changes_only_its_object(root, method, source, values)


def _changes_only_its_object(root: str, method: str, source: Source, values: Values) -> bool:
    """Whether a method that is called on the variable `root` changes at most a value in memory."""
    if method in ("replace", "rename", "resolve", "join"):  # of strings and tables, but also of paths and channels
        is_path = method[:3] in ("rep", "ren") and "pathlib" in "".join(source.modules)
        return not is_path and (method == "replace" or _is_its_own(root, source, values))
    return (method in _METHODS_OF_ITS_OWN or method in source.functions) and _is_its_own(root, source, values)


def _is_its_own(name: str, source: Source, values: Values) -> bool:
    """Whether the name holds a literal or the result of a call. That call is judged by itself."""
    if name in ("", "self", "this") or f" as {name}:" in source.code:
        return True
    expression, _ = values.assigned(name, len(source.code))
    return "(" in expression or expression.startswith(("[", "{", "'")) or f", {name} = " in source.code
