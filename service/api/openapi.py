"""The OpenAPI document, and Swagger UI to browse it from this server's own files."""

from collections.abc import Iterable
from http import HTTPStatus
from pathlib import Path
from typing import Any

import flask
import flask_smorest
import flask_swagger_ui
from marshmallow import fields

from service.api import problems
from service.api.operations import answer, public
from service.api.options import PruneLevel, Scalar
from service.api.schemas.common import Problem
from service.api.schemas.training import ClassWeight

DESCRIPTION = """Grow a decision tree once, and serve it at any prune level.

`{ref}` is `votes:3` (a version), `votes@production` (an alias) or `votes` (its alias `default`,
or else its newest ready version). An endpoint that takes rows also takes a file, as the body or as
the `file` part of a form, with its options in the query string or the form. A null option means
its default."""

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Secateur API</title>
<link rel="stylesheet" href="docs/swagger-ui.css">
<link rel="icon" href="docs/favicon-32x32.png">
<div id="browser"></div>
<script src="docs/swagger-ui-bundle.js"></script>
<script src="docs/start.js"></script>
</html>
"""
# A file of its own, so that the policy need not allow inline scripts.
START = 'SwaggerUIBundle({url: "openapi.json", dom_id: "#browser", validatorUrl: null});\n'
POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
ASSETS = Path(flask_swagger_ui.__file__).with_name("dist")

browser = flask.Blueprint("docs", __name__)


@browser.get("/openapi.json")
@public
def document() -> flask.Response:
    return answer(flask.current_app.extensions["openapi"].to_dict())


@browser.get("/docs")
@public
def page() -> flask.Response:
    return flask.Response(PAGE, headers={"Content-Security-Policy": POLICY})


@browser.get("/docs/start.js")
@public
def start() -> flask.Response:
    return flask.Response(START, mimetype="text/javascript")


@browser.get('/docs/<any("swagger-ui-bundle.js", "swagger-ui.css", "favicon-32x32.png"):name>')
@public
def asset(name: str) -> flask.Response:
    return flask.send_from_directory(ASSETS, name)


class Api(flask_smorest.Api):  # type: ignore[misc]
    ERROR_SCHEMA = Problem
    DEFAULT_RESPONSE_CONTENT_TYPE = problems.MEDIA_TYPE
    DEFAULT_ERROR_RESPONSE_NAME = HTTPStatus.INTERNAL_SERVER_ERROR.name

    def _register_error_handlers(self) -> None:
        self._app.register_error_handler(Exception, problems.handle)


def register(app: flask.Flask, blueprints: Iterable[flask_smorest.Blueprint]) -> None:
    """Routes the blueprints' operations, and documents them."""
    api = Api(
        app,
        spec_kwargs={
            "title": "Secateur",
            "version": "1",
            "openapi_version": "3.1.0",
            "info": {"description": DESCRIPTION},
        },
    )
    api.spec.components.security_scheme("key", {"type": "http", "scheme": "bearer"})
    api.ma_plugin.converter.add_attribute_function(_union_types)
    for blueprint in blueprints:
        api.register_blueprint(blueprint)
    app.extensions["openapi"] = api.spec
    app.register_blueprint(browser)


def _union_types(_: object, field: fields.Field[Any], ret: dict[str, Any]) -> dict[str, Any]:
    """A word is an `enum` of one, since generated clients mishandle `const` in a union."""
    if isinstance(field, PruneLevel):
        level = {key: ret.pop(key) for key in ("type", "minimum", "maximum")}
        return {"anyOf": [level, {"type": "string", "enum": ["auto"]}]}
    if isinstance(field, ClassWeight):
        by_label = {key: ret.pop(key) for key in ("type", "additionalProperties")}
        return {"anyOf": [by_label, {"type": "string", "enum": ["balanced"]}]}
    if isinstance(field, Scalar):
        return {"type": ["string", "number", "boolean", *["null"] * field.allow_none]}
    return {}
