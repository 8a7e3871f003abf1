"""Small OpenAPI documents about tickets."""

TEXT = {"type": "string"}
TICKET = {"id": TEXT, "body": TEXT, "priority": TEXT, "archived": {"type": "boolean"}, "stock": {"type": "integer"}}
ONE = "${DESK_URL}/tickets/{id}"


def operation(name, body=None, answer=None, **more):
    def content(fields):
        schema = fields if "type" in fields or "$ref" in fields else {"properties": fields, "required": [*fields]}
        return {"content": {"application/json": {"schema": schema}}}

    given = {"requestBody": content(body)} if body else {}
    return {"operationId": name, "responses": {"200": content(answer) if answer else {}}, **given, **more}


def document(paths, ticket=TICKET):
    paths = {"/tickets/{id}": {}, **paths}
    paths["/tickets/{id}"]["get"] = operation("get_ticket", answer=ticket)
    return {"openapi": "3.1.0", "info": {"title": "Desk API"}, "paths": paths}
