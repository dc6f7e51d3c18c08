"""Runs each export in the engine that it is for, and compares the answers with the learner's."""

import os
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import numpy as np
import onnx

from service import trees
from service.exports import export
from service.schema import spell
from tests.exports.models import probes
from tests.support.databases import SERVER_URL

TABLE = 'my "rows"'


def assert_agrees(engine, model, level, values=None):
    values = probes(model) if values is None else values
    expected = trees.predict(model.fit.tree, values, level, probabilities=True)
    labels, probabilities, nodes = engine(model, level, values)
    assert list(labels) == [model.schema.classes[index] for index in expected.decisions]
    np.testing.assert_allclose(probabilities, expected.probabilities, rtol=0, atol=1e-6)
    assert nodes is None or list(nodes) == expected.nodes.tolist()


def records(model, values, dated=lambda moment: moment):
    """Encoded rows as a user has them."""

    def cell(feature, value):
        if value != value:
            return None
        if feature.type == "categorical":
            return feature.categories[int(value)] if value >= 0 else "never seen"
        if feature.type == "datetime":
            return dated(datetime(1970, 1, 1) + timedelta(microseconds=round(value * 1e6)))
        return value

    features = model.schema.features
    return [
        {feature.name: cell(feature, value) for feature, value in zip(features, row, strict=True)}
        for row in values.T.tolist()
    ]


def program(model, level):
    names = {}
    exec(export(model, "python", level).content, names)
    return names


def python(model, level, values):
    names, rows = program(model, level), records(model, values)
    return map(names["predict"], rows), list(map(names["predict_proba"], rows)), None


def sqlite(model, level, values):
    rows = [list(row.values()) for row in records(model, values, datetime.isoformat)]
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(_create(model, "text"))
        marks = ", ".join("?" * len(values))
        connection.executemany(f"INSERT INTO {_quote(TABLE)} VALUES ({marks})", rows)
        return _select(connection, model, level, "sqlite")


def postgresql_connection():
    import psycopg

    return psycopg.connect(SERVER_URL)


def postgresql(model, level, values):
    with postgresql_connection() as connection:
        connection.execute(_create(model, "timestamp"))
        with connection.cursor().copy(f"COPY {_quote(TABLE)} FROM STDIN") as copy:
            for row in records(model, values):
                copy.write_row(list(row.values()))
        return _select(connection, model, level, "postgresql")


def onnx_runtime(model, level, values):
    # Its telemetry is on unless this is set before the import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    content = export(model, "onnx", level).content
    onnx.checker.check_model(content, full_check=True)
    rows, inputs = records(model, values), {}
    for feature, column in zip(model.schema.features, values, strict=True):
        if feature.type == "categorical":
            column = np.array([row[feature.name] or "" for row in rows], object)
        inputs[feature.name] = column.reshape(-1, 1)
    session = onnxruntime.InferenceSession(content)
    return session.run(["prediction", "probabilities", "node"], inputs)


def pypmml(model, level, values):
    from pypmml import Model

    evaluator = Model.fromString(export(model, "pmml", level).content.decode())
    rows = records(model, values, lambda moment: (moment - datetime(1970, 1, 1)).total_seconds())
    answers = [evaluator.predict(row) for row in rows]
    names = [f"probability_{spell(label)}" for label in model.schema.classes]
    return (
        [answer[f"predicted_{model.schema.target}"] for answer in answers],
        [[answer[name] for name in names] for answer in answers],
        None,
    )


def _quote(name):
    return '"' + name.replace('"', '""') + '"'


def _create(model, datetime_type):
    types = {"numeric": "double precision", "categorical": "text", "datetime": datetime_type}
    columns = ", ".join(f"{_quote(each.name)} {types[each.type]}" for each in model.schema.features)
    return f"CREATE TEMPORARY TABLE {_quote(TABLE)} ({columns})"


def _select(connection, model, level, dialect):
    query = export(model, "sql", level, dialect=dialect, table=TABLE).content.decode()
    labels, nodes, *probabilities = zip(*connection.execute(query).fetchall(), strict=True)
    return labels, np.transpose(probabilities), nodes
