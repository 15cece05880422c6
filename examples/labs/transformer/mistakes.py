from grader.lab import Mistake

MISTAKES = [
    Mistake(
        "mask-sees-the-future",
        "causal_mask",
        "Your mask lets a position see those after it. Row i is true for the columns up to i.",
        {".tril()": ".triu()"},
    ),
    Mistake(
        "scores-not-scaled",
        "attention",
        "Your results match attention with unscaled scores. Divide them by the square root of d.",
        {" / math.sqrt(q.shape[-1])": ""},
    ),
    Mistake(
        "softmax-over-queries",
        "attention",
        "Your softmax runs over the queries. Each query's weights, over the keys, must add up to 1.",
        {"softmax(dim=-1)": "softmax(dim=-2)"},
    ),
    Mistake(
        "masked-with-zero",
        "attention",
        "You set masked scores to 0, which the softmax still gives weight. Set them to minus infinity.",
        {"~mask, -math.inf": "~mask, 0.0"},
    ),
    Mistake(
        "heads-joined-without-transpose",
        "SelfAttention",
        "Joining the heads mixes up positions. Move the heads back beside the features before you reshape.",
        {"mixed.transpose(1, 2)": "mixed"},
    ),
    Mistake(
        "mask-not-passed-on",
        "Block",
        "Your block attends to every position. Pass its mask on to the attention.",
        {"self.attend(self.norm1(x), mask)": "self.attend(self.norm1(x))"},
    ),
    Mistake(
        "residual-detached",
        "Block",
        "Your output is right, but no gradient flows along the first residual connection. Do not detach x.",
        {"h = x + ": "h = x.detach() + "},
    ),
    Mistake(
        "dropout-in-eval-mode",
        "Block",
        "Your dropout still acts after eval(). Use nn.Dropout, or give F.dropout training=self.training.",
        {"nn.Dropout(dropout)": "lambda x: F.dropout(x, dropout)"},
    ),
    Mistake(
        "gradients-not-cleared",
        "train",
        "Your steps match gradients that pile up from batch to batch. Clear them before each backward pass.",
        {"        optimiser.zero_grad()\n": ""},
    ),
    Mistake(
        "trained-in-eval-mode",
        "train",
        "The model stays in eval mode while you train it. Call model.train() first.",
        {"    model.train()\n": ""},
    ),
]
