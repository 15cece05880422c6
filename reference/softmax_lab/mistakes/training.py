"""The usual mistakes in train, each as an edit of solution.py."""

from grader.lab import Mistake

SHUFFLE = "        order = rng.permutation(len(X))\n"
EPOCHS = "    for _ in range(epochs):\n"
START = "rng.normal(0, 0.01, (classes, X.shape[1]))"
RECORD = "            losses.append(loss)\n"

MISTAKES = [
    Mistake(
        "t-never-advances", "train", "Your training matches one that takes every step with t = 1.", {"t += 1": "t = 1"}
    ),
    Mistake(
        "t-restarts-each-epoch",
        "train",
        "Your training matches one whose t starts again at each epoch. It carries on.",
        {SHUFFLE: f"{SHUFFLE}        t = 0\n"},
    ),
    Mistake(
        "t-counts-epochs",
        "train",
        "Your training matches one whose t counts epochs. It counts steps.",
        {SHUFFLE: f"{SHUFFLE}        t += 1\n", "            t += 1\n            W": "            W"},
    ),
    Mistake(
        "t-advances-twice",
        "train",
        "Your training matches one whose t advances once for W and again for b. Both share one step.",
        {"mW, vW, t, rate)": "mW, vW, 2 * t - 1, rate)", "mb, vb, t, rate)": "mb, vb, 2 * t, rate)"},
    ),
    Mistake(
        "moments-restart-each-epoch",
        "train",
        "Your training matches one whose moments start again at each epoch. They carry on.",
        {SHUFFLE: f"{SHUFFLE}        mW = vW = mb = vb = 0.0\n"},
        {SHUFFLE: f"{SHUFFLE}        mW = vW = mb = vb = t = 0\n"},
    ),
    Mistake(
        "moments-not-kept",
        "train",
        "Your training matches one that throws away the moments that adam_step returns.",
        {RECORD: f"{RECORD}            mW = vW = mb = vb = 0.0\n"},
    ),
    Mistake(
        "last-batch-dropped",
        "train",
        "Your training matches one that leaves out the short last batch.",
        {"range(0, len(X), batch_size)": "range(0, len(X) - batch_size + 1, batch_size)"},
    ),
    Mistake(
        "shuffled-once",
        "train",
        "Your training matches one that draws one permutation and uses it for every epoch.",
        {EPOCHS + SHUFFLE: SHUFFLE[4:] + EPOCHS},
    ),
    Mistake(
        "not-shuffled",
        "train",
        "Your training matches one that takes the examples in their given order.",
        {"rng.permutation(len(X))": "np.arange(len(X))"},
    ),
    Mistake(
        "shuffles-pile-up",
        "train",
        "Your training matches one that shuffles the already shuffled data. Apply each permutation to the original.",
        {EPOCHS + SHUFFLE: f"    order = np.arange(len(X))\n{EPOCHS}        order = order[rng.permutation(len(X))]\n"},
    ),
    Mistake(
        "generator-made-again",
        "train",
        "Your training matches one that seeds a new generator for the shuffling. One generator does everything.",
        {SHUFFLE: "        order = np.random.default_rng(seed).permutation(len(X))\n"},
        {EPOCHS: f"    rng = np.random.default_rng(seed)\n{EPOCHS}"},
    ),
    Mistake(
        "seed-ignored",
        "train",
        "Your training matches one that does not use the seed that it is given.",
        {"default_rng(seed)": "default_rng(0)"},
        {"default_rng(seed)": "default_rng(42)"},
    ),
    Mistake(
        "other-start",
        "train",
        "Your training matches one that does not start from rng.normal(0, 0.01, (classes, features)).",
        {START: "np.zeros((classes, X.shape[1]))"},
        {START: "rng.normal(0, 0.01, (X.shape[1], classes)).T"},
        {START: START.replace("0.01", "0.1")},
        {"np.random.default_rng(seed)": "np.random.RandomState(seed)"},
    ),
    Mistake(
        "rate-not-passed",
        "train",
        "Your training matches one that does not pass its rate on to adam_step.",
        {"mW, vW, t, rate)": "mW, vW, t)", "mb, vb, t, rate)": "mb, vb, t)"},
        {"mW, vW, t, rate)": "mW, vW, t)"},
        {"mb, vb, t, rate)": "mb, vb, t)"},
    ),
    Mistake(
        "labels-not-shuffled",
        "train",
        "Your training matches one that shuffles X but not y, so examples get each other's labels.",
        {"y[batch])": "y[start : start + batch_size])"},
    ),
    Mistake(
        "other-training-defaults",
        "train",
        "Your train matches one whose default batch_size or rate is not the handout's.",
        *({"batch_size=128": f"batch_size={size}"} for size in (32, 64, 100, 256)),
        {"rate=0.001, seed": "rate=0.01, seed"},
    ),
    Mistake(
        "bias-not-trained",
        "train",
        "Your training matches one that never updates b.",
        {"b, mb, vb = adam_step": "_, mb, vb = adam_step"},
    ),
    Mistake(
        "plain-gradient-descent",
        "train",
        "Your training matches plain gradient descent. Each batch takes an Adam step.",
        {
            "W, mW, vW = adam_step(W, dW, mW, vW, t, rate)": "W = W - rate * dW",
            "b, mb, vb = adam_step(b, db, mb, vb, t, rate)": "b = b - rate * db",
        },
    ),
    Mistake(
        "loss-recorded-after-step",
        "train",
        "Your losses match each batch's loss after its step. Record it before.",
        {"losses.append(loss)": "losses.append(loss_grad(W, b, X[batch], y[batch])[0])"},
    ),
    Mistake(
        "one-loss-an-epoch",
        "train",
        "Your losses have one entry for each epoch. They need one for each batch.",
        {RECORD: RECORD[4:]},
        {"return W, b, losses": "return W, b, np.reshape(losses, (epochs, -1)).mean(axis=1)"},
    ),
]
