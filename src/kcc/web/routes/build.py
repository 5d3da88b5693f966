"""Choosing a folder, and making a model of it or adding it to one."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Request
from pydantic import BaseModel

from kcc.datasets import Dataset, load_dataset
from kcc.datasets.dataset import clean_text
from kcc.datasets.table import TABLE_SUFFIXES
from kcc.errors import InputError
from kcc.files import atomic
from kcc.model import Model
from kcc.pages.view import Data
from kcc.photos.find import children
from kcc.progress import Progress
from kcc.settings import DEFAULT_BACKBONE, Settings
from kcc.text import printable
from kcc.web.jobs import Job
from kcc.web.studio import Studio, Writing

router = APIRouter()


class Order(BaseModel):
    folder: str
    action: Literal["create", "add", "replace"]
    quality: str | None = None
    foreground: str | None = None


@router.post("/uploads")
def start_upload(studio: Writing) -> Data:
    return {"id": studio.folders.start_upload()}


@router.put("/uploads/{upload}")
async def upload_file(request: Request, studio: Writing, upload: str, name: str) -> None:
    path = studio.folders.place_for(upload, name)
    with atomic(path, durable=False) as scratch, scratch.open("wb") as file:
        async for chunk in studio.intake.chunks(request):
            file.write(chunk)


@router.delete("/uploads/{upload}")
def discard_upload(studio: Writing, upload: str) -> None:
    studio.folders.discard(f"uploads/{upload}")


@router.get("/folders")
def subfolders(studio: Writing, folder: str) -> list[str]:
    inside = (entry for entry in children(studio.folders.find(folder)) if entry.is_dir())
    names = [entry.name for entry in inside if studio.folders.allows(Path(entry))]
    return [name for name in names if printable(name) == name]


@router.post("/survey")
def survey(studio: Writing, folder: Annotated[str, Body(embed=True)]) -> Data:
    """What a folder holds, before any photo is read."""
    dataset, model = _dataset(studio, folder), studio.keeper.current()
    return {
        "classes": [
            {"label": str(label), "photos": size, "new": not model or not _has(model, label)}
            for label, size in sorted(Counter(dataset.labels).items())
        ],
        "notes": dataset.notes,
    }


@router.post("/build")
def build(studio: Writing, order: Order) -> Job:
    keeper = studio.keeper
    dataset = replace(_dataset(studio, order.folder), notes=[])  # the survey has shown them
    settings = Settings.of(quality=order.quality, foreground=order.foreground)

    def work(progress: Progress) -> Data:
        if order.action == "add":
            model = keeper.edit("adding photos", lambda old: old.add(dataset, progress=progress))
        else:
            model = Model.fit(
                dataset,
                settings=settings,
                backbone=keeper.backbone or DEFAULT_BACKBONE,
                runtime=keeper.runtime,
                progress=progress,
            )
            if order.action == "replace":
                keeper.edit("replacing the model", lambda old: model)
            else:
                keeper.create(model)
        studio.folders.discard(order.folder)
        return remarks(model)

    return studio.jobs.start(Job(order.action), work)


@router.post("/job/stop")
def stop(studio: Writing) -> None:
    studio.jobs.stop()


def remarks(model: Model) -> Data:
    """What a person should hear about the photos that made this model."""
    left_out = [printable(error) for error in model.report.left_out]
    return {"left_out": left_out, "notes": [printable(note) for note in model.report.notes]}


def _has(model: Model, label: object) -> bool:
    return model.label_like(label) is not None


def _dataset(studio: Studio, reference: str) -> Dataset:
    folder = studio.folders.find(reference)

    def brief(message: object) -> str:
        return printable(str(message).replace(f"{folder.parent}{os.sep}", ""))

    inside = [Path(entry) for entry in children(folder)]
    flat = not any(path.is_dir() or path.suffix.lower() in TABLE_SUFFIXES for path in inside)
    # A model can take one class more, so for it a folder of bare photos is that class.
    label = clean_text(folder.name) if flat and studio.keeper.current() else None
    try:
        dataset = load_dataset(folder, label)
    except InputError as error:
        raise InputError(brief(error)) from None
    pairs = zip(dataset.photos, dataset.names, strict=True)
    photos = [studio.folders.confined(Path(str(photo)), name) for photo, name in pairs]
    return replace(dataset, photos=photos, notes=[brief(note) for note in dataset.notes])
