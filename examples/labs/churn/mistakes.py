from grader.lab import Mistake

FIT = '    model.fit(train[FEATURES], train["left"])\n'

MISTAKES = [
    Mistake(
        "cutoff-day-in-train",
        "split_by_date",
        "A customer who joined on the day of the cutoff is in your training rows. Those come strictly before it.",
        {"< cutoff": "<= cutoff"},
    ),
    Mistake(
        "filled-with-the-mean",
        "make_model",
        "Your features match missing values that are filled with the mean. Use the median.",
        {'strategy="median"': ""},
    ),
    Mistake(
        "not-standardised",
        "make_model",
        "Your features match age and spend as they came. Standardise them after filling them in.",
        {", StandardScaler())": ")"},
    ),
    Mistake(
        "unknown-plan-refused",
        "make_model",
        "Your encoder fails on a plan that it has not seen. Tell it to ignore those.",
        {'handle_unknown="ignore"': ""},
    ),
    Mistake(
        "probability-of-staying",
        "predict_held_out",
        "You return the probability of staying. That of leaving is in the second column of predict_proba.",
        {"[:, 1]": "[:, 0]"},
    ),
    Mistake(
        "index-lost",
        "predict_held_out",
        "Your Series is numbered from 0, so it no longer says who is who. Give it the index of held_out.",
        {", index=held_out.index": ""},
    ),
    Mistake(
        "features-learnt-from-all-rows",
        "predict_held_out",
        "Your medians and means include the held-out rows. Fit every step of the pipeline on train alone.",
        {
            FIT: "    model[0].fit(pd.concat([train, held_out])[FEATURES])\n"
            '    model[-1].fit(model[0].transform(train[FEATURES]), train["left"])\n'
        },
    ),
    Mistake(
        "trained-on-all-rows",
        "predict_held_out",
        "Your model is fitted on the held-out rows too, labels included. Fit it on train alone.",
        {FIT: "    train = pd.concat([train, held_out])\n" + FIT},
    ),
]
