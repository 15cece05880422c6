"""The usual mistakes in experiment, each as an edit of solution.py."""

from grader.lab import Mistake

DRAWS = "np.array([(source.uniform(-2, 2), source.uniform(-2, 2), source.gauss(0, 0.4)) for _ in range(180)])"
SPREAD = "features[train].std(axis=0)"
STANDARDISED = "(features - centre) / spread"
TRAINING = "fit(X[train], y[train])"
VALIDATION = "loss_grad(weights, X[validation], y[validation])[0]"
ACCURACY = "np.mean(predictions[test] == y[test])"
LABEL_RULES = ["{} + {}", "0.5 * {} + {}", "{} - 0.5 * {}"]

MISTAKES = [
    Mistake(
        "sample-deviation",
        "experiment",
        "Your weights match standardising with the sample deviation, which divides by n - 1. Divide by n.",
        {SPREAD: "features[train].std(axis=0, ddof=1)"},
    ),
    Mistake(
        "divided-by-variance",
        "experiment",
        "Your weights match dividing the features by their variance. Take its square root.",
        {SPREAD: "features[train].var(axis=0)"},
    ),
    Mistake(
        "not-standardised",
        "experiment",
        "Your weights match features that were not standardised, or only in part. Subtract the mean, then divide.",
        {STANDARDISED: "features"},
        {STANDARDISED: "features - centre"},
        {STANDARDISED: "features / spread"},
        {STANDARDISED: "features - centre / spread"},
    ),
    Mistake(
        "one-scale-for-both-features",
        "experiment",
        "Your weights match standardising both features with one shared mean or deviation. Each needs its own.",
        {"features[train].mean(axis=0)": "features[train].mean()", SPREAD: "features[train].std()"},
        {SPREAD: "features[train].std()"},
    ),
    Mistake(
        "held-out-not-standardised",
        "experiment",
        "Your results match held-out examples that are not standardised with the training statistics.",
        {STANDARDISED: "np.vstack([(features[train] - centre) / spread, features[108:]])"},
    ),
    Mistake(
        "intercept-column-last",
        "experiment",
        "Your weights match rows that end with the 1. It goes in front, where it is not penalised.",
        {f"[np.ones(180), {STANDARDISED}]": f"[{STANDARDISED}, np.ones(180)]"},
    ),
    Mistake(
        "noise-drawn-last",
        "experiment",
        "Your weights match drawing all the features first and all the noise afterwards. Draw example by example.",
        {
            DRAWS: "np.column_stack([[(source.uniform(-2, 2), source.uniform(-2, 2)) for _ in range(180)], "
            "[source.gauss(0, 0.4) for _ in range(180)]])"
        },
        {
            DRAWS: "np.column_stack([*([source.uniform(-2, 2) for _ in range(180)] for _ in range(2)), "
            "[source.gauss(0, 0.4) for _ in range(180)]])"
        },
    ),
    Mistake(
        "draws-out-of-order",
        "experiment",
        "Your weights match drawing each example's numbers in another order than x0, x1, noise.",
        {DRAWS: f"{DRAWS}[:, [1, 0, 2]]"},
        {
            DRAWS: "np.array([(source.gauss(0, 0.4), source.uniform(-2, 2), source.uniform(-2, 2)) "
            "for _ in range(180)])[:, [1, 2, 0]]"
        },
        {
            DRAWS: "np.array([(source.uniform(-2, 2), source.gauss(0, 0.4), source.uniform(-2, 2)) "
            "for _ in range(180)])[:, [0, 2, 1]]"
        },
    ),
    Mistake(
        "other-generator",
        "experiment",
        "Your weights match data from another generator than the handout's: it needs `random`'s uniform and gauss.",
        {"source.gauss": "source.normalvariate"},
        {"random.Random(seed)": "np.random.default_rng(abs(seed))", "source.gauss": "source.normal"},
        {"random.Random(seed)": "np.random.RandomState(seed % 2**32)", "source.gauss": "source.normal"},
    ),
    Mistake(
        "labels-without-noise",
        "experiment",
        "Your weights match labels that leave out the noise.",
        {" + draws[:, 2] > 0": " > 0"},
    ),
    Mistake(
        "other-label-rule",
        "experiment",
        "Your weights match labels made by another rule than x0 + 0.5·x1 + noise > 0.",
        *({"draws[:, 0] + 0.5 * draws[:, 1]": rule.format("draws[:, 0]", "draws[:, 1]")} for rule in LABEL_RULES),
        {" + draws[:, 2] > 0": " + draws[:, 2] > 0.5"},
        {" + draws[:, 2] > 0": " + draws[:, 2] < 0"},
        {" + draws[:, 2] > 0": " - draws[:, 2] > 0"},
    ),
    Mistake(
        "other-noise-size",
        "experiment",
        "Your weights match noise of another size than gauss(0, 0.4), whose 0.4 is the standard deviation.",
        *({"gauss(0, 0.4)": f"gauss(0, {size})"} for size in ("1", "0.16", "0.4**0.5", "0.5")),
    ),
    Mistake(
        "other-feature-range",
        "experiment",
        "Your weights match features drawn from another range than -2 to 2.",
        {DRAWS: DRAWS.replace("(-2, 2)", "(-1, 1)")},
    ),
    Mistake(
        "other-split-sizes",
        "experiment",
        "Your weights match splits of other sizes than 108, 36 and 36.",
        {"slice(0, 108), slice(108, 144), slice(144, 180)": "slice(0, 126), slice(126, 153), slice(153, 180)"},
        {"slice(0, 108), slice(108, 144), slice(144, 180)": "slice(0, 144), slice(144, 162), slice(162, 180)"},
    ),
    Mistake(
        "examples-shuffled",
        "experiment",
        "Your weights match shuffling the examples before the split. Split them in the order they were drawn.",
        {DRAWS: f"{DRAWS}\n    order = list(range(180))\n    source.shuffle(order)\n    draws = draws[order]"},
    ),
    Mistake(
        "training-example-dropped",
        "experiment",
        "Your weights match training on 107 examples. Examples 0 to 107 are 108.",
        {"slice(0, 108)": "slice(0, 107)"},
        {TRAINING: "fit(X[:107], y[:107])"},
    ),
    Mistake(
        "trained-without-penalty",
        "experiment",
        "Your weights match training with l2 = 0. Use fit's defaults.",
        {TRAINING: "fit(X[train], y[train], l2=0.0)"},
    ),
    Mistake(
        "seed-zero-ignored",
        "experiment",
        "experiment(0) gives the default seed's result. 0 is a seed like any other.",
        {"    features, y = draw": "    seed = seed or 20260905\n    features, y = draw"},
    ),
    Mistake(
        "penalty-in-validation-loss",
        "experiment",
        "Your validation loss includes the L2 penalty. Report the mean loss alone.",
        {"y[validation])[0]": "y[validation], 0.01)[0]"},
    ),
    Mistake(
        "held-out-splits-swapped",
        "experiment",
        "Your results match validating on examples 144–179 and testing on 108–143. It is the other way round.",
        {"slice(108, 144), slice(144, 180)": "slice(144, 180), slice(108, 144)"},
    ),
    Mistake(
        "loss-on-wrong-split",
        "experiment",
        "Your validation_loss matches the loss on other examples than the validation ones, 108 to 143.",
        {VALIDATION: "loss_grad(weights, X[train], y[train])[0]"},
        {VALIDATION: "loss_grad(weights, X[test], y[test])[0]"},
        {VALIDATION: "loss_grad(weights, X[108:], y[108:])[0]"},
        {VALIDATION: "loss_grad(weights, X[108:143], y[108:143])[0]"},
    ),
    Mistake(
        "accuracy-on-validation",
        "experiment",
        "Your test_accuracy matches the accuracy on the validation examples.",
        {ACCURACY: ACCURACY.replace("[test]", "[validation]")},
    ),
    Mistake(
        "accuracy-on-wrong-examples",
        "experiment",
        "Your test_accuracy matches an accuracy that counts other examples than the test ones, 144 to 179.",
        *({ACCURACY: ACCURACY.replace("[test]", f"[{rows}]")} for rows in ("train", ":", "108:")),
    ),
    Mistake(
        "accuracy-not-a-share",
        "experiment",
        "Your test_accuracy matches a count or a percentage. It must be a share between 0 and 1.",
        {ACCURACY: f"100 * {ACCURACY}"},
        {ACCURACY: f"36 * {ACCURACY}"},
    ),
    Mistake(
        "error-rate",
        "experiment",
        "Your test_accuracy matches the share of wrong predictions.",
        {ACCURACY: f"1 - {ACCURACY}"},
    ),
    Mistake(
        "threshold-on-logit",
        "experiment",
        "Your test_accuracy matches comparing the logit with 0.5. The threshold of 0.5 is for σ(z).",
        {"_probability(X @ weights) >= 0.5": "X @ weights >= 0.5"},
    ),
]
