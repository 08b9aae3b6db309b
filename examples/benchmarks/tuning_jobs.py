"""Five small scikit-learn models to tune, for their error on held-out rows and their size.

The data come with scikit-learn. Every seed is fixed, so a design always gives the same outputs.
"""

import numpy as np

import moframe as mf


def split(name, rows=600):
    from sklearn import datasets
    from sklearn.model_selection import train_test_split

    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    X = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-9)
    return train_test_split(X[:rows], y[:rows], test_size=0.5, random_state=0)


def job(data, model_of, size_of, variables):
    X, X_held, y, y_held = split(data)

    def run(**design):
        model = model_of(**design).fit(X, y)
        return {"error": min(1 - model.score(X_held, y_held), 1), "size": np.log1p(size_of(model))}

    return mf.Simulation(run, variables, minimize=["error", "size"])


def support_vectors():
    from sklearn.svm import SVR

    variables = {
        "kernel": mf.Choice(["linear", "rbf", "poly", "sigmoid"]),
        "C": mf.Real(0.1, 1e3, log=True),
        "epsilon": mf.Integer(0, 150, step=5),
        "gamma": mf.Real(1e-3, 1, log=True, when={"kernel": ["rbf", "poly", "sigmoid"]}),
        "degree": mf.Integer(2, 5, when={"kernel": "poly"}),
        "coef0": mf.Real(0, 2, step=0.25, when={"kernel": ["poly", "sigmoid"]}),
    }
    return job(
        "diabetes", lambda **d: SVR(max_iter=5000, **d), lambda m: len(m.support_), variables
    )


def tree():
    from sklearn.tree import DecisionTreeClassifier

    def model(limit, **design):
        return DecisionTreeClassifier(random_state=0, **design)

    variables = {
        "criterion": mf.Choice(["gini", "entropy"]),
        "splitter": mf.Choice(["best", "random"]),
        "limit": mf.Choice(["depth", "leaves", "pruning"]),
        "max_depth": mf.Integer(1, 12, when={"limit": "depth"}),
        "max_leaf_nodes": mf.Integer(2, 128, log=True, when={"limit": "leaves"}),
        "ccp_alpha": mf.Real(1e-4, 0.3, log=True, when={"limit": "pruning"}),
        "min_samples_leaf": mf.Integer(1, 32, log=True),
        "max_features": mf.Real(0.1, 1, step=0.1),
    }
    return job("digits", model, lambda m: m.tree_.node_count, variables)


def forest():
    from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

    def model(kind, **design):
        kinds = {"random": RandomForestRegressor, "extra": ExtraTreesRegressor}
        return kinds[kind](random_state=0, **design)

    variables = {
        "kind": mf.Choice(["random", "extra"]),
        "n_estimators": mf.Integer(1, 12, log=True),
        "max_depth": mf.Choice([1, 2, 3, 4, 6, 8, 12]),
        "max_features": mf.Real(0.1, 1, step=0.1),
        "min_samples_leaf": mf.Integer(1, 41, step=4),
        "bootstrap": mf.Choice([False, True]),
        "max_samples": mf.Real(0.2, 1, step=0.1, when={"bootstrap": True}),
    }
    return job("diabetes", model, lambda m: sum(t.tree_.node_count for t in m), variables)


def linear():
    from sklearn.linear_model import SGDClassifier

    variables = {
        "loss": mf.Choice(["hinge", "log_loss", "modified_huber"]),
        "penalty": mf.Choice(["l2", "l1", "elasticnet"]),
        "alpha": mf.Real(1e-5, 1, log=True),
        "l1_ratio": mf.Real(0.05, 0.95, step=0.05, when={"penalty": "elasticnet"}),
        "learning_rate": mf.Choice(["optimal", "constant", "invscaling"]),
        "eta0": mf.Real(1e-4, 1, log=True, when={"learning_rate": ["constant", "invscaling"]}),
        "max_iter": mf.Integer(5, 30, step=5),
    }
    return job(
        "breast_cancer",
        lambda **design: SGDClassifier(random_state=0, tol=None, **design),
        lambda m: np.count_nonzero(m.coef_),
        variables,
    )


def neighbours():
    from sklearn.decomposition import PCA
    from sklearn.feature_selection import SelectKBest
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline

    def model(reduction, components=0, whiten=False, columns=0, **design):
        first = PCA(components, whiten=whiten, svd_solver="covariance_eigh")
        last = KNeighborsClassifier(algorithm="kd_tree", **design)
        return make_pipeline(first if reduction == "pca" else SelectKBest(k=columns), last)

    variables = {
        "reduction": mf.Choice(["pca", "selection"]),
        "components": mf.Integer(1, 48, log=True, when={"reduction": "pca"}),
        "whiten": mf.Choice([False, True], when={"reduction": "pca"}),
        "columns": mf.Integer(2, 50, step=2, when={"reduction": "selection"}),
        "n_neighbors": mf.Integer(1, 31, step=2),
        "weights": mf.Choice(["uniform", "distance"]),
        "metric": mf.Choice(["euclidean", "manhattan", "chebyshev"]),
    }
    return job("digits", model, lambda m: m[-1].n_features_in_, variables)


JOBS = {make.__name__: make for make in (support_vectors, tree, forest, linear, neighbours)}


def by_tpe(problem, count, seed):
    """The objectives of each trial of Optuna's default sampler, on the same space."""
    import optuna

    def objective(trial):
        design = {}
        for name, kind in problem.variables.items():
            needs = (kind.when or {}).items()
            if all(design.get(parent) in np.atleast_1d(values) for parent, values in needs):
                design[name] = suggested(trial, name, kind)
        return list(problem.run(**design).values())

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed)
    study = optuna.create_study(directions=["minimize"] * 2, sampler=sampler)
    study.optimize(objective, count)
    return np.array([trial.values for trial in study.trials])


def suggested(trial, name, kind):
    if not isinstance(kind, mf.Choice):
        suggest = trial.suggest_int if isinstance(kind, mf.Integer) else trial.suggest_float
        return suggest(name, kind.lower, kind.upper, step=kind.step, log=kind.log)
    if kind.order:  # as a careful user would
        return kind.options[trial.suggest_int(name, 0, kind.upper)]
    return trial.suggest_categorical(name, kind.options)
