"""Compiled models against scikit-learn."""

import functools
import pickle

import numpy as np
import oxtorus as ox
import pandas as pd
import pytest
from oxtorus import rlwe
from sklearn import datasets, ensemble, linear_model, preprocessing, svm, tree
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline

# Held-out rows do leave the calibrated range.
pytestmark = pytest.mark.filterwarnings(
    "ignore::oxtorus.ClippingWarning",
    "error::oxtorus.AgreementWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)


@functools.cache
def split(name):
    return train_test_split(*getattr(datasets, f"load_{name}")(return_X_y=True), random_state=0)


def scaled(*steps):
    return make_pipeline(preprocessing.StandardScaler(), *steps)


CLASSIFIERS = {
    "logistic": lambda: scaled(linear_model.LogisticRegression()),
    "tree": lambda: tree.DecisionTreeClassifier(random_state=0),
    "forest": lambda: ensemble.RandomForestClassifier(12, random_state=0),
    "boosting": lambda: ensemble.GradientBoostingClassifier(n_estimators=6, random_state=0),
    "network": lambda: scaled(
        MLPClassifier((12,), learning_rate_init=0.02, max_iter=60, random_state=0)
    ),
}
REGRESSORS = {
    "ridge": lambda: linear_model.Ridge(0.1),
    "tree": lambda: tree.DecisionTreeRegressor(max_depth=5, random_state=0),
    "forest": lambda: ensemble.RandomForestRegressor(6, max_depth=5, random_state=0),
    "boosting": lambda: scaled(ensemble.GradientBoostingRegressor(n_estimators=30, random_state=0)),
    "network": lambda: scaled(
        MLPRegressor(hidden_layer_sizes=(6, 4), learning_rate_init=0.05, random_state=0)
    ),
}


@functools.cache
def fitted(data, kind):
    X, _, y, _ = split(data)
    estimator = (REGRESSORS if data == "diabetes" else CLASSIFIERS)[kind]().fit(X, y)
    return estimator, ox.ml.compile(estimator, X)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("data", ["iris", "wine", "breast_cancer", "digits"])
def test_classifiers_agree_on_held_out_rows(data, kind):
    (estimator, model), held_out = fitted(data, kind), split(data)[1]
    agreement = np.mean(model.simulate(held_out) == estimator.predict(held_out))
    assert agreement >= 0.98 and model.agreement >= 0.98
    assert model.agreement_on(held_out) == pytest.approx(agreement, abs=0.003)


def test_the_ranges_hold_a_held_out_row_far_from_all_others():
    (low, high), held_out = fitted("wine", "network")[1].client_part.input_range, split("wine")[1]
    assert ((low <= held_out) & (held_out <= high)).all()


@pytest.mark.parametrize("kind", REGRESSORS)
def test_regressors_agree_on_held_out_rows(kind):
    (estimator, model), (X, held_out, *_) = fitted("diabetes", kind), split("diabetes")
    errors = np.abs(model.simulate(held_out) - estimator.predict(held_out))
    assert errors.shape == (len(held_out),)
    assert np.mean(errors <= 0.05 * estimator.predict(X).std()) >= 0.98


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(preprocessing.MinMaxScaler(), svm.LinearSVC()),
        make_pipeline(preprocessing.RobustScaler(), PCA(5), linear_model.RidgeClassifier()),
        make_pipeline(
            preprocessing.MaxAbsScaler(), ensemble.ExtraTreesClassifier(5, random_state=0)
        ),
        scaled(linear_model.SGDClassifier(loss="log_loss", random_state=0)),
        ensemble.HistGradientBoostingClassifier(max_iter=5),
    ],
    ids=lambda it: type(it[-1] if hasattr(it, "steps") else it).__name__,
)
def test_other_estimators_keep_their_labels(estimator):
    X, held_out, y, _ = split("breast_cancer")
    estimator.fit(X, np.array(["malignant", "benign"])[y])
    assert (
        np.mean(ox.ml.compile(estimator, X).simulate(held_out) == estimator.predict(held_out))
        >= 0.98
    )


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("data", ["iris", "breast_cancer"])
def test_a_classifier_s_scores_are_its_probabilities(data, kind):
    estimator, (X, held_out, *_) = fitted(data, kind)[0], split(data)
    found = ox.ml.compile(estimator, X, output="scores").simulate(held_out)
    assert np.mean(np.abs(found - estimator.predict_proba(held_out)).max(1) < 0.025) >= 0.97


@pytest.mark.parametrize(
    ("data", "kind"), [("iris", "boosting"), ("wine", "network"), ("diabetes", "ridge")]
)
def test_encrypted_rows_give_exactly_what_is_simulated(client, server, data, kind):
    model, rows = fitted(data, kind)[1], split(data)[1][:2]
    found = model.decrypt(client, model.run(server, model.encrypt(client, rows)))
    assert np.array_equal(found, model.simulate(rows))
    assert f"{model.bootstraps} bootstraps" in repr(model) and 50 < model.bootstraps < 5000


@pytest.mark.parametrize("kind", ["ridge", "tree"])
def test_each_of_several_numbers_has_its_own_precision(kind):
    X, held_out, y, _ = split("diabetes")
    estimator = REGRESSORS[kind]().fit(X, np.column_stack([1e3 * y, 1e-3 * X[:, 0]]))
    errors = np.abs(ox.ml.compile(estimator, X).simulate(held_out) - estimator.predict(held_out))
    assert errors.shape == (len(held_out), 2)
    assert np.mean((errors <= 0.05 * estimator.predict(X).std(0)).all(1)) >= 0.98


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_columns_go_by_their_names():
    X, y = datasets.load_iris(return_X_y=True, as_frame=True)
    picked = make_column_transformer(
        (preprocessing.StandardScaler(), [X.columns[3], X.columns[0]]),
        ("passthrough", [X.columns[2]]),
    )
    estimator = make_pipeline(picked, linear_model.LogisticRegression()).fit(X, y)
    model = ox.ml.compile(estimator, X)
    assert np.mean(model.simulate(X) == estimator.predict(X)) >= 0.98
    assert model.simulate(X.iloc[70]) == model.simulate(X)[70]
    from_array = ox.ml.compile(CLASSIFIERS["tree"]().fit(X, y), X.to_numpy())
    shuffled = X.assign(name="iris").iloc[:, ::-1]
    assert from_array.simulate(shuffled).tolist() == y.tolist()
    assert from_array.simulate(shuffled.iloc[149]) == 2
    with pytest.raises(ValueError, match="no column is named 'sepal length"):
        from_array.simulate(X.rename(columns=str.title))
    assert from_array.simulate(pd.DataFrame(X.to_numpy())).tolist() == y.tolist()


def test_a_graph_that_is_not_its_estimator_is_found_out_on_any_rows():
    X, y = datasets.load_iris(return_X_y=True)
    estimator = CLASSIFIERS["tree"]().fit(X, y)
    estimator.predict = lambda rows: y.clip(0, 1)
    with pytest.raises(ox.UnsupportedModelError, match=r"only 66\.7% of rows"):
        ox.ml.compile(estimator, X)
    estimator.predict = lambda rows: np.append(y[:-6], [0] * 6)
    with pytest.warns(ox.AgreementWarning, match=r"only 96\.0% of rows"):
        ox.ml.compile(estimator, X)


def test_trees_on_features_with_long_tails():
    logarithms = np.random.default_rng(0).normal(0, 3, (1000, 3))
    X, y = np.exp(logarithms), logarithms.sum(1) > 0
    estimator = ensemble.RandomForestClassifier(5, random_state=0).fit(X[:750], y[:750])
    assert ox.ml.compile(estimator, X[:750]).agreement_on(X[750:]) >= 0.98


def test_a_model_that_ignores_its_input():
    X, _, y, _ = split("iris")
    for estimator in (linear_model.Lasso(99), tree.DecisionTreeRegressor(min_samples_leaf=200)):
        assert ox.ml.compile(estimator.fit(X, y), X).simulate(X) == pytest.approx(
            y.mean(), rel=0.05
        )


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (MLPClassifier((2,), "tanh", max_iter=1), "operator Tanh"),
        (MLPClassifier((2,), "logistic", max_iter=1), "operator Sigmoid"),
        (svm.SVC(), "operator SVMClassifier"),
        (KNeighborsClassifier(), r"operator \w+"),
        (make_pipeline(preprocessing.Normalizer(), linear_model.Ridge()), "operator Normalizer"),
        (make_pipeline(preprocessing.PolynomialFeatures(), linear_model.Ridge()), "operator"),
        (make_pipeline(PCA(2), tree.DecisionTreeClassifier()), "mixes features"),
        (
            make_pipeline(preprocessing.SplineTransformer(), linear_model.Ridge()),
            "SplineTransformer",
        ),
    ],
)
def test_what_is_not_supported_is_named(estimator, message):
    X, _, y, _ = split("iris")
    with pytest.raises(ox.UnsupportedModelError, match=message):
        ox.ml.compile(estimator.fit(X, y), X)


def test_bad_sources_and_rows_are_refused(client):
    (estimator, model), X = fitted("iris", "logistic"), split("iris")[0]
    with pytest.raises(NotFittedError):
        ox.ml.compile(linear_model.Ridge(), X)
    with pytest.raises(ox.FormatError, match="ONNX"):
        ox.ml.compile(b"\xffno model", X)
    with pytest.raises(ValueError, match="rows of 4 features"):
        ox.ml.compile(estimator, X[:, :3])
    with pytest.raises(ValueError, match=r"NaN or infinity at \[0, 2\]"):
        model.encrypt(client, [[5, 3, np.nan, 1]])
    with pytest.raises(ValueError, match=r"NaN or infinity at \[1\]"):
        model.encrypt(client, np.ma.masked_equal([5, 3, 2, 1], 3))
    with pytest.raises(ValueError, match=r"rows of shape \(4,\)"):
        model.encrypt(client, X.T)
    with pytest.raises(TypeError, match="the key"):
        model.encrypt(X, client)
    with pytest.raises(ValueError, match="`decrypt` its predictions"):
        model.decrypt(client, model.encrypt(client, X[0]))
    with pytest.raises(ValueError, match="classifier"):
        ox.ml.compile(linear_model.Ridge().fit(X, X[:, 0]), X, output="labels")
    with pytest.raises(ox.UnsupportedModelError, match="several labels"):
        ox.ml.compile(tree.DecisionTreeClassifier().fit(X, X > 3), X)
    assert model.simulate(X[:0]).shape == (0,)


def test_a_value_outside_the_range_is_clipped_with_a_warning(client):
    model, row = fitted("diabetes", "ridge")[1], split("diabetes")[0][0].copy()
    row[2] = model.client_part.input_range[1][2]
    at_the_end, row[2] = model.simulate(row), 1e9
    with pytest.warns(ox.ClippingWarning, match="1 value.* feature 2 of row 0"):
        assert model.simulate(row) == at_the_end
    with pytest.warns(ox.ClippingWarning):
        model.encrypt(client, row)


def test_the_parts_save_apart_and_the_client_s_has_no_weights(client, server, tmp_path):
    X, held_out, y, _ = split("iris")
    model = fitted("iris", "forest")[1]
    model.client_part.save(tmp_path / "client")
    model.server_part.save(tmp_path / "server")
    near, far = (
        ox.ml.ClientPart.load(tmp_path / "client"),
        ox.ml.ServerPart.load(tmp_path / "server"),
    )
    near.encrypt(client.public_key(), held_out[0]).save(tmp_path / "rows")
    result = far.run(server, ox.ml.EncryptedRows.load(tmp_path / "rows"), pack=True)
    assert near.decrypt(client, result).tolist() == [model.simulate(held_out[0])]
    assert near.id == far.id and len(result.to_bytes()) < 3000
    assert np.array_equal(
        pickle.loads(pickle.dumps(model)).simulate(held_out), model.simulate(held_out)
    )

    # Another model on the same rows gives the client the very same numbers.
    other = ox.ml.compile(CLASSIFIERS["boosting"]().fit(X, (y + 1) % 3), X)
    other.client_part.save(tmp_path / "other")
    ours, theirs = (dict(np.load(tmp_path / name)) for name in ("client", "other"))
    assert ours.keys() == {"header", "low", "high", "levels", "classes"}
    assert all(np.array_equal(ours[name], theirs[name]) for name in ours.keys() - {"header"})

    # Only their names keep the one's rows and results from the other.
    with pytest.raises(ValueError, match="both parts must come from one"):
        far.run(server, other.encrypt(client, held_out[0]))
    with pytest.raises(ValueError, match="both parts must come from one"):
        other.decrypt(client, result)
    with pytest.raises(ValueError, match=f"rows_{near.id}"):
        other.server_part.circuit.compile(server).run_files(tmp_path / "rows", tmp_path / "out")

    with pytest.raises(ox.FormatError, match="expected a model's client part, found its server"):
        ox.ml.ClientPart.load(tmp_path / "server")
    (tmp_path / "server").write_bytes((tmp_path / "server").read_bytes()[:-30])
    with pytest.raises(ox.FormatError, match="damaged"):
        ox.ml.ServerPart.load(tmp_path / "server")


@pytest.mark.parametrize(
    ("data", "kind"),
    [("digits", "network"), ("breast_cancer", "logistic"), ("diabetes", "network")],
)
def test_ckks_takes_whole_blocks_of_rows(backend, tmp_path, data, kind):
    estimator, (X, held_out, *_) = fitted(data, kind)[0], split(data)
    model = ox.ml.compile(estimator, X, target="ckks")
    assert model.agreement_on(held_out) >= 0.98 and model.bootstraps == 0
    model.client_part.save(tmp_path / "client")
    model.server_part.save(tmp_path / "server")
    near, far = (
        ox.ml.ClientPart.load(tmp_path / "client"),
        ox.ml.ServerPart.load(tmp_path / "server"),
    )
    small = rlwe.Parameters.ckks(near.parameters.depth, insecure_degree=64)
    client = rlwe.ClientKey.generate(near.parameters if backend == "gpu" else small)
    server = rlwe.Evaluator(client.server_key(), backend)

    # The corners of the ranges take the polynomial to the ends of its domain.
    corners = np.where(np.random.default_rng(0).random((20, X.shape[1])) < 0.5, *near.input_range)
    for rows in (np.vstack([held_out[:25], corners]), held_out[0]):
        far.run(server, near.encrypt(client, rows)).save(tmp_path / "result")
        found = near.decrypt(client, ox.ml.EncryptedRows.load(tmp_path / "result"))
        assert found.shape == np.atleast_2d(rows).shape[:-1]
        np.testing.assert_allclose(found, model.simulate(rows), atol=0.05)


def test_ckks_refuses_trees_and_keys_of_too_few_levels():
    X = split("iris")[0]
    with pytest.raises(ox.UnsupportedModelError, match="trees"):
        ox.ml.compile(fitted("iris", "tree")[0], X, target="ckks")
    model = ox.ml.compile(fitted("iris", "network")[0], X, target="ckks")
    client = rlwe.ClientKey.generate(rlwe.Parameters.ckks(2, insecure_degree=64))
    with pytest.raises(ox.NoiseError, match=r"model\.parameters"):
        model.run(rlwe.Evaluator(client.server_key(), "cpu"), model.encrypt(client, X[:2]))

    model = ox.ml.compile(fitted("iris", "logistic")[0], X, target="ckks")
    client = rlwe.ClientKey.generate(rlwe.Parameters.ckks(1, largest=100, insecure_degree=64))
    with pytest.raises(ox.NoiseError, match="no room"):
        model.run(rlwe.Evaluator(client.server_key(), "cpu"), model.encrypt(client, X[:2]))


def test_a_failure_inside_skl2onnx_is_told_by_its_cause(monkeypatch):
    def fail(*_, **__):
        raise ValueError(f"Unable to create node {list(range(9999))}") from TypeError("not an int")

    monkeypatch.setattr("skl2onnx.convert_sklearn", fail)
    X, y = datasets.load_iris(return_X_y=True)
    with pytest.raises(ox.UnsupportedModelError, match=r"cannot convert it: not an int$"):
        ox.ml.compile(tree.DecisionTreeClassifier().fit(X, y), X)
