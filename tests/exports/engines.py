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
EPOCH = datetime(1970, 1, 1)


def assert_agrees(engine, model, level, values=None):
    values = probes(model) if values is None else values
    expected = trees.predict(model.fit.tree, values, level, probabilities=True)
    labels, probabilities, nodes = engine(model, level, records(model, values))
    assert list(labels) == [model.schema.classes[index] for index in expected.decisions]
    np.testing.assert_allclose(probabilities, expected.probabilities, rtol=0, atol=1e-6)
    assert nodes is None or list(nodes) == expected.nodes.tolist()


def records(model, values):
    """Encoded rows as a user has them."""

    def cell(feature, value):
        if value != value:
            return None
        if feature.type == "categorical":
            return feature.categories[int(value)] if value >= 0 else "never seen"
        if feature.type == "datetime":
            return EPOCH + timedelta(microseconds=round(value * 1e6))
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


def python(model, level, rows):
    names = program(model, level)
    return map(names["predict"], rows), list(map(names["predict_proba"], rows)), None


def sqlite(model, level, rows):
    rows = [list(row.values()) for row in dated(rows, datetime.isoformat)]
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(_create(model, "text"))
        marks = ", ".join("?" * len(rows[0]))
        connection.executemany(f"INSERT INTO {_quote(TABLE)} VALUES ({marks})", rows)
        return _select(connection, model, level, "sqlite")


def postgresql_connection():
    import psycopg

    return psycopg.connect(SERVER_URL)


def postgresql(model, level, rows):
    with postgresql_connection() as connection:
        connection.execute(_create(model, "timestamp"))
        with connection.cursor().copy(f"COPY {_quote(TABLE)} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(list(row.values()))
        return _select(connection, model, level, "postgresql")


def onnx_runtime(model, level, rows):
    # Its telemetry is on unless this is set before the import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    content = export(model, "onnx", level).content
    onnx.checker.check_model(content, full_check=True)
    rows, inputs = dated(rows, _seconds), {}
    for feature in model.schema.features:
        if feature.type == "categorical":
            inputs[feature.name] = np.array([[row[feature.name] or ""] for row in rows], object)
        else:
            inputs[feature.name] = np.array([[row[feature.name]] for row in rows], float)
    session = onnxruntime.InferenceSession(content)
    assert session.get_outputs()[0].name == "prediction"
    return session.run(None, inputs)


def pypmml(model, level, rows):
    from pypmml import Model

    evaluator = Model.fromString(export(model, "pmml", level).content.decode())
    answers = [evaluator.predict(row) for row in dated(rows, _seconds)]
    names = [f"probability_{spell(label)}" for label in model.schema.classes]
    return (
        [answer[f"predicted_{model.schema.target}"] for answer in answers],
        [[answer[name] for name in names] for answer in answers],
        None,
    )


def dated(rows, convert):
    return [
        {name: convert(cell) if isinstance(cell, datetime) else cell for name, cell in row.items()}
        for row in rows
    ]


def _seconds(moment):
    return (moment - EPOCH).total_seconds()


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
