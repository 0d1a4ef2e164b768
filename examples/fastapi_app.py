"""A web service in front of an agglo server. A request that runs out of time stops its work.

pip install fastapi uvicorn
AGGLO_SERVER=127.0.0.1:50051 uvicorn --app-dir examples fastapi_app:app
curl 127.0.0.1:8000/labels --json '{"rows": [[0, 0], [0, 1], [5, 5]], "k": 2}'
"""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel, Field

import agglo

client = agglo.AsyncClient(os.environ.get("AGGLO_SERVER", "127.0.0.1:50051"))


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    async with client:
        yield


app = FastAPI(lifespan=lifespan)


class Question(BaseModel):
    rows: list[list[float]]
    k: int
    seconds: float = Field(10, gt=0, le=60)


@app.post("/labels")
async def labels(question: Question) -> list[int]:
    try:
        async with asyncio.timeout(question.seconds):
            return (await client.labels(question.rows, k=question.k)).tolist()
    except TimeoutError:
        raise HTTPException(504, f"no answer in {question.seconds} seconds") from None
    except agglo.InputError as error:
        raise HTTPException(422, str(error)) from None
    except (agglo.CapacityError, agglo.ServerError):
        raise HTTPException(503, "clustering is not available now") from None
