"""`otel-effects init` on the forms that the OpenAPI specifications allow."""

import pytest
import yaml

from otel_effects._commands.cli import main
from tests.config.documents import ONE, TEXT, TICKET, document, operation
from tests.config.rig import QUICK

STATE = {"enum": ["open", "closed"]}
CLOSED = {"close": {"http": ONE, "expect": {"state": "closed"}}}
ALL = "${DESK_URL}/tickets"


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def record(**schema):
    return {"type": "object", **schema}


def deleting(**read):
    """A document with one delete, and these keys on its read."""
    api = document({"/tickets/{id}": {"delete": operation("delete_ticket")}})
    api["paths"]["/tickets/{id}"]["get"] |= read
    return api


def creating(body, *parameters, ticket=TICKET):
    listing = operation("list_tickets", answer={"type": "array"}, parameters=list(parameters))
    return document({"/tickets": {"get": listing, "post": operation("create_ticket", body)}}, ticket)


def query(name, schema=TEXT):
    return {"name": name, "in": "query", "schema": schema}


def swagger(api, **more):
    return {"swagger": "2.0", "info": api["info"], "paths": api["paths"], **more}


def prose(text):
    return text.replace("\n  #", "").replace("\n#", "")


@pytest.mark.parametrize("odd", ["=", "0000-00-00", "2024-02-30T25:00:00Z", "0b_", "on"])
def test_yaml_has_only_the_types_of_json(tmp_path, capsys, odd):
    api = document({"/tickets/{id}/on": {"put": operation("switch", {"to": TEXT})}}, {"id": TEXT, "on": TEXT})
    (tmp_path / "api.yaml").write_text(yaml.safe_dump(api).replace("'on'", "on") + f"x-example: {odd}\n")
    assert main(["init", "--openapi", str(tmp_path / "api.yaml"), "-o", "-"]) == 0
    assert yaml.safe_load(capsys.readouterr().out)["probes"] == {"switch": {"http": ONE, "expect": {"on": "{to}"}}}


@pytest.mark.parametrize(
    "ticket",
    [
        ref("Plain") | {"properties": {"state": STATE}},
        ref("a~1b~0c%20d"),
        ref("Loop"),
        record(allOf=[ref("Stateful"), {"properties": {"state": {"description": "Where it stands"}}}]),
        record(oneOf=[ref("Stateful"), {"properties": {"state": {"enum": ["closed", "spam"]}}}]),
        record(properties={"state": {"oneOf": [{"const": "open"}, {"const": "closed"}]}}),
        record(properties={"state": {"anyOf": [STATE, {"type": "null"}]}}),
        record(properties={"state": {"type": ["string", "null"], "enum": ["closed", None]}}),
    ],
    ids=["beside a ref", "escapes", "cycle", "allOf", "oneOf", "const", "or null", "two types"],
)
def test_a_state_is_found_however_the_schema_is_composed(init, ticket):
    api = document({"/tickets/{id}/close": {"post": operation("close")}}, ticket)
    stateful = {"properties": {"state": STATE}}
    loop = {"allOf": [ref("Loop"), stateful]}
    api["components"] = {"schemas": {"Plain": record(), "Stateful": stateful, "a/b~c d": stateful, "Loop": loop}}
    assert init(api)[1] == CLOSED


def test_a_path_has_its_own_operations_and_those_that_it_refers_to(init):
    api = deleting()
    item = api["paths"]["/tickets/{id}"]
    api["components"] = {"pathItems": {"One": {"get": item.pop("get")}}}
    item["$ref"] = "#/components/pathItems/One"
    assert list(init(api)[1]) == ["delete_ticket"]


def test_a_path_in_another_file_is_named(init):
    api = deleting()
    api["paths"]["/orders"] = {"$ref": "orders.yaml"}
    assert "/orders" in init(api)[0]


def test_an_operation_needs_no_keys(init):
    assert list(init(document({"/tickets/{id}": {"delete": {}}}))[1]) == ["delete_tickets"]


@pytest.mark.parametrize(
    ("body", "search"),
    [
        ({"title": TEXT}, ALL + "?title={title}"),
        ({"title": TEXT | {"readOnly": True}}, ALL),
        (record(properties={"title": TEXT, "url": TEXT}, oneOf=[{"required": ["title"]}, {"required": ["url"]}]), ALL),
        (
            record(anyOf=[{"properties": {"title": TEXT}, "required": ["title"]}, {"type": "null"}]),
            ALL + "?title={title}",
        ),
    ],
    ids=["required", "readOnly", "in one branch", "or null"],
)
def test_a_search_uses_only_what_every_call_gives(init, body, search):
    assert init(creating(body, query("title")))[1]["create_ticket"]["search"] == search


def test_a_field_that_the_service_sets_is_not_compared_when_it_is_sent_back(init, tickets, watch):
    ticket = TICKET | {"id": TEXT | {"readOnly": True}, "editor": TEXT | {"readOnly": True}}
    text, probes = init(document({"/tickets": {"put": operation("update_ticket", ticket)}}, ticket))
    assert probes == {"update_ticket": {"http": ONE, "ignore": ["editor"]}}
    tickets.records["/tickets/7"] = {"id": "7", "body": "new", "editor": "Bob"}
    assert watch(QUICK + text).one("update_ticket", {"id": "7", "body": "new", "editor": "Ann"})[0] == "done"


def test_a_field_that_is_only_written_is_not_expected(init):
    api = document({"/tickets/{id}/pin": {"put": operation("set_pin", {"to": TEXT})}}, {"id": TEXT, "pin": ref("Pin")})
    api["components"] = {"schemas": {"Pin": TEXT | {"writeOnly": True}}}
    assert init(api)[1] == {}


@pytest.mark.parametrize(
    ("schema", "limit"),
    [
        ({"maximum": 50}, 50),
        ({"exclusiveMaximum": 50}, 49),
        ({"maximum": 50, "exclusiveMaximum": True}, 49),
        ({"enum": [10, 25]}, 25),
    ],
)
def test_a_page_is_no_longer_than_is_allowed(init, schema, limit):
    search = init(creating({"title": TEXT}, query("limit", schema)))[1]["create_ticket"]["search"]
    assert search == {"http": f"{ALL}?limit={limit}", "page_size": limit}


def test_a_parameter_may_be_described_by_its_content(init):
    def content(kind, schema):
        return {"content": {kind: {"schema": schema}}}

    form = content("application/x-www-form-urlencoded", record(properties={"title": TEXT}))
    whole = creating({"title": TEXT}, {"name": "q", "in": "querystring", **form})
    assert init(whole)[1]["create_ticket"]["search"] == ALL + "?title={title}"
    as_json = creating({"title": TEXT}, {"name": "title", "in": "query", **content("application/json", record())})
    assert init(as_json, "--force")[1]["create_ticket"]["search"] == ALL


def test_a_form_field_of_swagger_says_itself_that_it_is_required(init):
    api = creating(None, query("title"))
    api["paths"]["/tickets"]["post"]["parameters"] = [{"name": "title", "in": "formData", "required": True, **TEXT}]
    assert init(swagger(api))[1]["create_ticket"]["search"] == ALL + "?title={title}"


def test_an_operation_overrides_its_path_s_parameters_and_some_headers_are_no_parameters(init):
    def needed(name, place="header"):
        return {"name": name, "in": place, "required": True}

    own = [needed("X-Trace") | {"required": False}, needed("Content-Type"), needed("region", "cookie")]
    api = deleting(parameters=own)
    api["paths"]["/tickets/{id}"]["parameters"] = [needed("X-Trace"), needed("X-Tenant")]
    headers = {"X-Tenant": "${DESK_X_TENANT}", "Cookie": "region=${DESK_REGION}"}
    assert init(api)[1]["delete_ticket"]["headers"] == headers


@pytest.mark.parametrize(
    ("url", "prefix", "meaning"),
    [
        ("/{version}", "/v2", "with no path"),
        ("https://desk.example/{version}", "", "such as https://desk.example/v2"),
        ("../v2", "", "../v2 from the document's own URL"),
        ("/{undeclared}", "", "ends in /{undeclared}"),
    ],
)
def test_a_server_s_url(init, url, prefix, meaning):
    text, probes = init(deleting() | {"servers": [{"url": url, "variables": {"version": {"default": "v2"}}}]})
    assert probes["delete_ticket"]["http"] == f"${{DESK_URL}}{prefix}/tickets/{{id}}"
    assert meaning in text


def test_the_host_of_swagger_has_its_scheme(init):
    api = swagger(deleting(), host="desk.example:81", basePath="/v2", schemes=["http"])
    assert "such as http://desk.example:81/v2" in init(api)[0]


def test_each_server_has_one_variable_of_its_own(init):
    def item(noun, url):
        return {"get": operation(f"get_{noun}"), "delete": operation(f"delete_{noun}"), "servers": [{"url": url}]}

    urls = {"order": "https://api.example/v2", "user": "https://api.example/v3", "note": "https://api.example/v1"}
    api = document({f"/{noun}s/{{id}}": item(noun, url) for noun, url in urls.items()})
    text, probes = init(api | {"servers": [{"url": urls["note"], "description": "Production"}]})
    meanings = dict(
        line[4:].split(": the service's base URL, such as ") for line in text.splitlines() if "such" in line
    )
    assert {noun: meanings[probes[f"delete_{noun}"]["http"][2:].partition("}")[0]] for noun in urls} == urls
    assert meanings["DESK_URL"] == urls["note"]


@pytest.mark.parametrize(
    ("kinds", "probe"),
    [
        (["application/hal+json", "application/json; charset=utf-8"], {}),
        (["application/*"], {}),
        (["text/csv", "application/vnd.api+json"], {"headers": {"Accept": "application/vnd.api+json"}}),
        (["application/jsonl"], None),
        (["application/xml"], None),
    ],
)
@pytest.mark.parametrize("version", [2, 3])
def test_a_read_asks_for_a_json_that_is_offered(init, kinds, probe, version):
    api = deleting(responses={"200": {"content": {kind: {} for kind in kinds}} if version == 3 else {}})
    drafted = init(api if version == 3 else swagger(api, produces=kinds))[1].get("delete_ticket")
    assert drafted == (None if probe is None else {"http": ONE, "expect": "absent", **probe})


def test_a_body_with_fields_is_preferred_to_a_list_of_edits(init):
    kinds = {"json-patch+json": {"type": "array"}, "merge-patch+json": record(properties=TICKET)}
    body = {"content": {f"application/{kind}": {"schema": schema} for kind, schema in kinds.items()}}
    api = document({"/tickets/{id}": {"patch": operation("update_ticket", requestBody=body)}})
    assert init(api)[1] == {"update_ticket": {"http": ONE}}


@pytest.mark.parametrize(
    ("codes", "probes"), [([200], CLOSED), (["2XX"], CLOSED), (["default"], CLOSED), (["default", "302"], {})]
)
def test_which_response_has_the_record(init, codes, probes):
    api = document({"/tickets/{id}/close": {"post": operation("close")}}, {"state": STATE})
    read = api["paths"]["/tickets/{id}"]["get"]
    read["responses"] = dict.fromkeys(codes, read["responses"]["200"])
    assert init(api)[1] == probes


@pytest.mark.parametrize("target", [{"operationId": "get_ticket"}, {"operationRef": "#/paths/~1tickets~1%7Bid%7D/get"}])
@pytest.mark.parametrize("parameter", ["id", "path.id"])
def test_a_link_says_which_field_is_the_new_record_s_key(init, target, parameter):
    create = operation("create_ticket", {"body": TEXT}, {"id": TEXT, "number": TEXT})
    create["responses"]["200"]["links"] = {"read": target | {"parameters": {parameter: "$response.body#/number"}}}
    assert init(document({"/tickets": {"post": create}}))[1] == {"create_ticket": {"http": ALL + "/{result.number}"}}


SCHEMES = {
    "basic": {"type": "http", "scheme": "Basic"},
    "oauth": {"type": "oauth2"},
    "digest": {"type": "http", "scheme": "digest"},
    "tls": {"type": "mutualTLS"},
    "key": {"type": "apiKey", "in": "header", "name": "X-Key"},
    "sid": {"type": "apiKey", "in": "cookie", "name": "sid"},
    "csrf": {"type": "apiKey", "in": "cookie", "name": "csrf"},
}


def secured(api, *ways):
    security = [{name: [] for name in way.split()} for way in ways]
    return api | {"components": {"securitySchemes": SCHEMES}, "security": security}


@pytest.mark.parametrize(
    ("ways", "headers"),
    [
        (["", "basic"], {"Authorization": "Basic ${DESK_TOKEN}"}),
        (["tls", "digest", "key"], {"X-Key": "${DESK_TOKEN}"}),
        (["#/components/securitySchemes/key"], {"X-Key": "${DESK_TOKEN}"}),
        (["csrf sid"], {"Cookie": "csrf=${DESK_TOKEN}; sid=${DESK_SID}"}),
        (["tls", ""], None),
    ],
)
def test_a_read_signs_in_the_first_way_that_it_can(init, ways, headers):
    assert init(secured(deleting(), *ways))[1]["delete_ticket"].get("headers") == headers


def test_an_operation_overrides_the_security_and_each_scheme_has_its_own_credential(init):
    api = deleting()
    for noun, security in ("user", [{"oauth": []}]), ("vote", []):
        read = operation(f"get_{noun}", security=security)
        api["paths"][f"/{noun}s/{{id}}"] = {"get": read, "delete": operation(f"delete_{noun}")}
    assert [probe.get("headers") for probe in init(secured(api, "key"))[1].values()] == [
        {"X-Key": "${DESK_TOKEN}"},
        {"Authorization": "Bearer ${DESK_OAUTH}"},
        None,
    ]


def test_the_name_of_a_key_stays_text(init):
    api = secured(deleting(), "key")
    api["components"] = {"securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "${HOME}"}}}
    assert init(api)[1]["delete_ticket"]["http"] == ONE + "?%24%7BHOME%7D=${DESK_TOKEN}"


@pytest.mark.parametrize(
    ("api", "reason"),
    [
        (secured(deleting(), "tls key"), "cannot sign in by mutualTLS"),
        (secured(deleting(), "digest"), "cannot sign in by digest"),
        (deleting(parameters=[{"name": "id", "in": "path", "style": "matrix"}]), "id in the matrix style"),
        (document({"/tickets": {"post": operation("create_ticket", responses={"202": {}})}}), "answers 202"),
    ],
    ids=["certificate", "challenge", "style", "accepted"],
)
def test_what_a_probe_cannot_do_leaves_a_stub_with_the_reason(init, api, reason):
    text, probes = init(api)
    assert probes == {}
    assert reason in prose(text)
