"""How a view is declared: its route, the scope that it needs, and its OpenAPI operation.

flask-smorest's decorators would cost more on each request than a prediction does, so a view hands
them its documentation and is not wrapped by them.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from http import HTTPStatus
from typing import Any, TypeVar, cast

import flask_smorest
import orjson
from flask import Response, current_app, request
from marshmallow import Schema

from service.api.options import OptionsSchema
from service.usecases.context import Context
from service.usecases.keys import Scope

Options = dict[str, Any]
View = TypeVar("View", bound=Callable[..., Any])
# What an answer holds: a JSON schema, or schemas by media type, or nothing.
Content = type[Schema] | Mapping[str, Any] | None

BINARY = {"type": "string", "format": "binary"}
# Any endpoint that needs a key also reads the store and its options.
GUARDED_ERRORS = (401, 403, 422, 503)
BODY_ERRORS = (400, 413, 415)
STORING_ERRORS = (507,)


def current_context() -> Context:
    return cast(Context, current_app.extensions["secateur"])


def public(view: View) -> View:
    """Lets a view be called with no key."""
    view.scope = None  # type: ignore[attr-defined]
    return view


def answer(document: Any, status: int = 200, **headers: str) -> Response:
    """JSON from plain data, dataclasses and arrays. NaN becomes null."""
    body = orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_UTC_Z)
    return Response(body, status, headers, content_type="application/json")


def no_content() -> Response:
    response = Response(status=204)
    del response.headers["Content-Type"]
    return response


class Blueprint(flask_smorest.Blueprint):  # type: ignore[misc]
    def operation(
        self,
        method: str,
        rule: str,
        *,
        scope: Scope | None,
        responses: Mapping[int, Content],
        query: type[OptionsSchema] | None = None,
        body: Content = None,
        example: Options | None = None,
        path: type[OptionsSchema] | None = None,
        errors: Iterable[int] = (),
        **documentation: Any,
    ) -> Callable[[View], View]:
        """The view's name is its operationId, and its docstring the summary and description.

        `path` and `query` are validated here, and the latter passed as `options`. A view with a
        `body` reads its own options.
        """
        statuses = {
            *errors,
            *([404] if "<" in rule else ()),
            *(GUARDED_ERRORS if scope else ()),
            *(BODY_ERRORS if body else ()),
            *(STORING_ERRORS if scope == "write" and method != "GET" else ()),
        }
        operation: dict[str, Any] = {
            "security": [{"key": [scope]}] if scope else [],
            "parameters": [{"in": "query", "schema": query}] if query else [],
            "responses": {
                **{status: _response(status, content) for status, content in responses.items()},
                **{status: HTTPStatus(status).name for status in sorted(statuses - {*responses})},
            },
        }
        operation["parameters"] += documentation.pop("parameters", [])
        if body:
            operation["requestBody"] = {"required": True, "content": _content(body)}
        if example:
            operation["requestBody"]["content"]["application/json"]["example"] = example

        def register(view: View) -> View:
            routed = _validating(view, path, query, own_options=bool(body) or not scope)
            routed.scope = scope  # type: ignore[attr-defined]
            manual = {"operationId": view.__name__, **operation, **documentation}
            routed._apidoc = {"manual_doc": manual}  # type: ignore[attr-defined]
            self.add_url_rule(rule, view_func=routed, methods=[method])
            return view

        return register


def _validating(
    view: View,
    path: type[OptionsSchema] | None,
    query: type[OptionsSchema] | None,
    own_options: bool,
) -> View:
    in_path, in_query = path() if path else None, (query or OptionsSchema)()

    @wraps(view)
    def validated(**arguments: Any) -> Any:
        if in_path:
            in_path.read(arguments.items())
        if query:
            arguments["options"] = in_query.read(request.args.items(multi=True))
        elif not own_options:
            in_query.parse(request.args.items())
        return view(**arguments)

    return cast(View, validated)


def _content(content: type[Schema] | Mapping[str, Any]) -> dict[str, Any]:
    by_type = content if isinstance(content, Mapping) else {"application/json": content}
    return {media_type: {"schema": schema} for media_type, schema in by_type.items()}


def _response(status: int, content: Content) -> dict[str, Any]:
    response: dict[str, Any] = {"description": HTTPStatus(status).phrase}
    if content:
        response["content"] = _content(content)
    if status in (201, 202):
        where = {"description": "Where to read it.", "schema": {"type": "string"}}
        response["headers"] = {"Location": where}
    return response
