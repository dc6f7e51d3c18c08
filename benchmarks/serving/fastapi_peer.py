"""The server to beat: FastAPI and onnxruntime, tuned by hand, with no keys, logs or metrics.

Run by the peer's own Python as `fastapi_peer.py MODEL PORT`, on a pickled scikit-learn tree.
"""

import gc
import os
import socket
import sys

import joblib
import numpy as np
import onnxruntime
import orjson
import skl2onnx
import uvicorn
from fastapi import FastAPI, Request, Response


def create_app(model: bytes) -> FastAPI:
    options = onnxruntime.SessionOptions()
    # Each core has a worker already.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    app = FastAPI(openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False})

    # `async` keeps it off the thread pool, and the raw request and response keep pydantic out.
    @app.post("/predict")
    async def predict(request: Request) -> Response:
        rows = np.array(orjson.loads(await request.body())["rows"], np.float32)
        (labels,) = session.run(["label"], {"X": rows})
        body = orjson.dumps({"predictions": labels}, option=orjson.OPT_SERIALIZE_NUMPY)
        return Response(body, media_type="application/json")

    @app.get("/ready")
    async def ready() -> None: ...

    return app


def main(path: str, port: str) -> None:
    tree = joblib.load(path)
    sample = np.zeros((1, tree.n_features_in_), np.float32)
    model = skl2onnx.to_onnx(tree, sample, options={"zipmap": False}).SerializeToString()
    # Two workers with a socket each: on uvicorn's shared one, connections pile up on one worker.
    os.fork()
    listener = socket.create_server(("127.0.0.1", int(port)), reuse_port=True)
    config = uvicorn.Config(
        create_app(model),
        loop="uvloop",
        http="httptools",
        access_log=False,
        proxy_headers=False,
        server_header=False,
    )
    gc.freeze()
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    main(*sys.argv[1:])
