"""The application factory."""

from flask import Flask

from service.api import guards, health, openapi
from service.usecases.context import Context


def create_app(context: Context, *, no_auth: bool = False) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.extensions["secateur"] = context
    guards.install(app, context, no_auth=no_auth)
    openapi.register(app, [health.blueprint])
    return app
