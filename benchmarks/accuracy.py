"""python -m benchmarks.accuracy [FOLDER]: cross-validates our presets over HTTP, beside a peer."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from benchmarks import sets
from benchmarks.server import PARQUET, Secateur, parquet, secateur
from benchmarks.sets import TARGET, LabelledSet

# Each test row's label, its probability by class, and the tree's number of leaves.
Answer = tuple[np.ndarray, pd.DataFrame, int]
Learner = Callable[[pd.DataFrame, pd.DataFrame], Answer]
ALPHAS_TRIED = 12


@click.command()
@click.argument("folder", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--presets", default="auto,c4.5", show_default=True)
@click.option("--peer/--no-peer", default=True, help="Run scikit-learn too.")
def main(folder: Path | None, presets: str, peer: bool) -> None:
    """Without a folder, uses the small sets that scikit-learn ships."""
    tables = sets.read_folder(folder) if folder else sets.shipped()
    with secateur() as server:
        learners: dict[str, Learner] = {
            preset: partial(_ours, server, preset) for preset in presets.split(",")
        }
        if peer:
            learners["scikit-learn"] = partial(_scikit_learn, False)
            learners["scikit-learn, tuned"] = partial(_scikit_learn, True)
        print("Accuracy / leaves / Brier. The mean of leaves is geometric.\n")
        print("| Set |", " | ".join(learners), "|\n" + "|---" * (len(learners) + 1) + "|")
        scores = []
        for name, labelled in tables.items():
            scores.append([_cross_validate(learner, labelled) for learner in learners.values()])
            _report(name, np.array(scores[-1]))
    means = np.mean(scores, axis=0)
    means[:, 1] = np.exp(np.log(np.array(scores)[:, :, 1]).mean(axis=0))
    _report("Mean", means)


def _cross_validate(learner: Learner, labelled: LabelledSet) -> tuple[float, float, float]:
    table, folds = labelled
    right, brier, leaves = 0, 0.0, []
    for fold in np.unique(folds):
        test = table[folds == fold].reset_index(drop=True)
        labels, probabilities, size = learner(table[folds != fold], test.drop(columns=TARGET))
        truth = pd.get_dummies(test[TARGET], dtype=float)
        right += (labels == test[TARGET]).sum()
        brier += (probabilities.sub(truth, fill_value=0) ** 2).to_numpy().sum()
        leaves.append(size)
    return right / len(table), float(np.mean(leaves)), brier / len(table)


def _ours(server: Secateur, preset: str, training: pd.DataFrame, test: pd.DataFrame) -> Answer:
    types = dict.fromkeys(test.columns, "numeric")
    types |= dict.fromkeys([*sets.categorical_columns(test), TARGET], "categorical")
    dataset = server.upload(parquet(pa.Table.from_pandas(training, preserve_index=False)))
    version = server.train("accuracy", TARGET, dataset=dataset, algorithm=preset, types=types)
    answer = server.call(
        "POST",
        "/v1/models/accuracy/predict?probabilities=true",
        content=parquet(pa.Table.from_pandas(test, preserve_index=False)),
        headers={"Content-Type": PARQUET},
    ).json()
    probabilities = pd.DataFrame(answer["probabilities"], columns=map(str, answer["classes"]))
    return np.array(answer["predictions"], str), probabilities, version["leaves"]


def _scikit_learn(tuned: bool, training: pd.DataFrame, test: pd.DataFrame) -> Answer:
    """Categories are one-hot. Tuning searches the pruning path's alphas with five folds."""
    values = pd.get_dummies(training.drop(columns=TARGET), dtype=float)
    rows = pd.get_dummies(test, dtype=float).reindex(columns=values.columns, fill_value=0)
    tree, arguments = DecisionTreeClassifier(random_state=0), (values.to_numpy(), training[TARGET])
    if tuned:
        path = np.unique(tree.cost_complexity_pruning_path(*arguments).ccp_alphas.clip(0))
        picks = len(path) - np.geomspace(1, len(path), ALPHAS_TRIED).round().astype(int)
        with warnings.catch_warnings(action="ignore"):  # of classes with fewer rows than folds
            search = GridSearchCV(tree, {"ccp_alpha": path[np.unique(picks)[::-1]]}).fit(*arguments)
        tree = search.best_estimator_
    else:
        tree.fit(*arguments)
    probabilities = pd.DataFrame(tree.predict_proba(rows.to_numpy()), columns=tree.classes_)
    return tree.predict(rows.to_numpy()), probabilities, tree.get_n_leaves()


def _report(name: str, scores: np.ndarray) -> None:
    cells = (f"{accuracy:.2%} / {leaves:.1f} / {brier:.3f}" for accuracy, leaves, brier in scores)
    print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
