"""What the routes of every page use."""

from flask import Blueprint, Flask, Response, request
from pydantic import BaseModel


def add_page_files(app: Flask, package: str) -> None:
    """Registers a blueprint for the templates/ and static/ of streamvos.PACKAGE, unless the app has it already.

    The static files are served under /static/PACKAGE/.
    """
    if package in app.blueprints:
        return
    blueprint = Blueprint(
        package,
        f"streamvos.{package}",
        template_folder="templates",
        static_folder="static",
        static_url_path=f"/static/{package}",
    )
    app.register_blueprint(blueprint)


def json_body[M: BaseModel](model: type[M]) -> M:
    """Parses and validates the request's body. Only JSON is accepted, which no form on another site can send."""
    return model.model_validate(request.get_json())


def jpeg_response(content: bytes) -> Response:
    """Makes a response of an encoded JPEG."""
    return Response(content, mimetype="image/jpeg")
