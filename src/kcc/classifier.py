"""The scikit-learn estimator."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from kcc.audit import Suspect, audit
from kcc.errors import InputError, PhotoError
from kcc.evaluation import Evaluation, evaluate
from kcc.explanation import Explanation
from kcc.files import PathLike
from kcc.model import Model
from kcc.naming.edits import rename
from kcc.naming.marks import from_marks
from kcc.naming.words import from_words
from kcc.photos import Source, as_sources
from kcc.progress import Progress, bar, silent
from kcc.settings import DEFAULT_BACKBONE, Runtime, Settings
from kcc.text import printable
from kcc.training import Report


class KeypointCountingClassifier(ClassifierMixin, BaseEstimator):
    """Labels a photo by matching its keypoints with those of known photos, and counting.

    A photo is a path, a PIL image, an array or a tensor. The class with most matches wins; a tie
    goes to the class of the nearest prototype.

    Parameters
    ----------
    method : "contrast" or "paper"
        "paper" follows the published steps.
    backbone : hub id, folder or torch module
        The frozen Vision Transformer.
    n_prototypes : int, optional
        Most prototypes in a class: 64 for "contrast", 10 for "paper".
    shortlist_size : int, optional
        Prototypes that a photo is compared with: 4 for "contrast", 3 for "paper".
    n_keypoints : int, optional
        Keypoints in a photo: 16 for "contrast", 8 for "paper".
    n_votes : int
        Most keypoints that vote, under "contrast".
    quality : "fast" or "best"
        "best" looks at more pixels.
    foreground : "auto", "none" or "sam"
        How the object is found where no mask is given. "none" suits textures and scenes.
    foreground_word : str, optional
        With "sam", the object to look for.
    segmenter : optional
        Makes each named part one keypoint: a named classifier, or your own `PartSegmenter`.
    seed : int
    device : "auto", "cpu", "cuda" or "mps"
    engine : "auto", "openvino" or "torch"
    cache : bool
        Keep tokens in the user's cache folder, so that cross-validation runs a photo once.
    verbose : bool
        Show progress bars.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    model_ : kcc.model.Model
    left_out_ : tuple of PhotoError
        The photos that the last `fit` or `add` could not read. Each also gives a warning.
    """

    def __init__(
        self,
        method: str = "contrast",
        *,
        backbone: Any = DEFAULT_BACKBONE,
        n_prototypes: int | None = None,
        shortlist_size: int | None = None,
        n_keypoints: int | None = None,
        n_votes: int = 6,
        quality: str = "fast",
        foreground: str = "auto",
        foreground_word: str | None = None,
        segmenter: Any = None,
        seed: int = 0,
        device: str = "auto",
        engine: str = "auto",
        cache: bool = True,
        verbose: bool = False,
    ) -> None:
        self.method = method
        self.backbone = backbone
        self.n_prototypes = n_prototypes
        self.shortlist_size = shortlist_size
        self.n_keypoints = n_keypoints
        self.n_votes = n_votes
        self.quality = quality
        self.foreground = foreground
        self.foreground_word = foreground_word
        self.segmenter = segmenter
        self.seed = seed
        self.device = device
        self.engine = engine
        self.cache = cache
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, masks: Any = None) -> Self:
        """Fit on photos and labels, a folder of class folders, a table or a dataset.

        `masks` is one foreground mask for each photo, or a folder of masks named like the photos.
        """
        settings = Settings.of(**{one.name: getattr(self, one.name) for one in fields(Settings)})
        return self._adopt(
            Model.fit(
                X,
                y,
                settings=settings,
                backbone=self.backbone,
                runtime=Runtime(self.device, self.engine, self.cache),
                masks=masks,
                segmenter=self.segmenter,
                progress=self._progress,
            )
        )

    def predict(self, X: Any, masks: Any = None) -> NDArray[Any]:
        """(n_photos,) labels. A photo that cannot be read raises `PhotoError`."""
        labels = [one.label for one in self._each(X, masks)]
        return np.array(labels, self.classes_.dtype)

    def predict_proba(self, X: Any, masks: Any = None) -> NDArray[np.float64]:
        """(n_photos, n_classes) calibrated chances; the largest is always the count's label."""
        rows = [one.probabilities for one in self._each(X, masks)]
        return np.array(rows).reshape(-1, len(self.classes_))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The share of photos labelled rightly. Takes whatever `fit` takes."""
        evaluation = evaluate(self._model(), X, y, progress=self._progress)
        if evaluation.report.left_out:
            raise evaluation.report.left_out[0]
        return float(np.average([one.right for one in evaluation.outcomes], weights=sample_weight))

    def evaluate(self, X: Any, y: Any = None, masks: Any = None) -> Evaluation:
        """Accuracy by class and by verdict, complexity, ties and confusions."""
        evaluation = evaluate(self._model(), X, y, masks=masks, progress=self._progress)
        _warn(evaluation.report)
        return evaluation

    def explain(
        self, photo: Source, mask: Source | None = None, *, rival: Any = None
    ) -> Explanation:
        """Why one photo has its label. With `rival`, why it is not of that class."""
        return self._model().explain(photo, mask, rival=rival)

    def explain_each(self, X: Any, masks: Any = None) -> Iterator[Explanation | PhotoError]:
        """An explanation, or the reason why there is none, for each photo as it is ready."""
        return self._model().explain_each(as_sources(X), masks)

    def add(self, X: Any, y: Any = None, masks: Any = None) -> Self:
        """Add photos or classes. The answers equal those of a fresh fit on all the photos."""
        return self._adopt(self._model().add(X, y, masks=masks, progress=self._progress))

    def remove(self, *, label: Any = None, prototype: int | None = None) -> Self:
        """Drop a class, or the training photo with this id."""
        labels, prototypes = ([] if one is None else [one] for one in (label, prototype))
        return self._adopt(self._model().remove(labels=labels, prototypes=prototypes))

    def name_parts(
        self,
        object: str | None = None,
        parts: Iterable[str] | None = None,
        *,
        marks: PathLike | None = None,
    ) -> Self:
        """Name keypoints from words ("bird"; needs the torch extra), or from a table of `marks`."""
        model = self._model()
        if object is not None and marks is None:
            self.model_ = from_words(model, object, parts, progress=self._progress)
        elif marks is not None and object is None and parts is None:
            self.model_ = from_marks(model, marks, self._progress)
        else:
            raise InputError("give either an object, with its parts if you like, or marks")
        return self

    def rename(self, prototype: int, keypoint: int, name: str | None) -> Self:
        """Correct one name; a `Match` has both numbers."""
        self.model_ = rename(self._model(), prototype, keypoint, name)
        return self

    def audit(self) -> list[Suspect]:
        """The training photos that are probably mislabelled, the most suspect first."""
        return audit(self._model())

    def save(self, path: PathLike) -> None:
        self._model().save(path)

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        backbone: Any = None,
        segmenter: Any = None,
        device: str = "auto",
        engine: str = "auto",
        cache: bool = True,
    ) -> Self:
        """Open a saved model. `backbone` and `segmenter` hand back ones of your own."""
        runtime = Runtime(device, engine, cache)
        model = Model.load(path, runtime=runtime, backbone=backbone, segmenter=segmenter)
        backbone = model.describer.backbone.id if backbone is None else backbone
        options = asdict(model.settings) | asdict(runtime)
        return cls(backbone=backbone, segmenter=segmenter, **options)._adopt(model)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags

    @property
    def _progress(self) -> Progress:
        return bar if self.verbose else silent

    def _adopt(self, model: Model) -> Self:
        self.model_ = model
        self.classes_ = np.array(model.labels)
        self.left_out_ = model.report.left_out
        _warn(model.report)
        return self

    def _model(self) -> Model:
        check_is_fitted(self)
        return self.model_

    def _each(self, X: Any, masks: Any) -> Iterator[Explanation]:
        photos = as_sources(X)
        results = self._model().explain_each(photos, masks, images=False)
        for result in self._progress(results, len(photos), "Labelling"):
            if isinstance(result, PhotoError):
                raise result
            yield result


def _warn(report: Report) -> None:
    for message in (*(f"left out {error}" for error in report.left_out), *report.notes):
        warnings.warn(printable(message), skip_file_prefixes=(__file__.removesuffix(".py"),))
