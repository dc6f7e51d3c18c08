"""The application factory."""

from flask import Flask

from service.api import openapi
from service.usecases.context import Context


def create_app(context: Context, *, no_auth: bool = False) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.extensions["secateur"] = context
    openapi.register(app, [])
    return app
