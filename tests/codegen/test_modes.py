"""A sampled action is compiled as the mode of its distribution, or refused."""

import io
import warnings

import numpy as np
import onnx
import onnx.parser
import pytest
import torch
from onnx.reference import ReferenceEvaluator
from torch.distributions import Bernoulli, Categorical, Normal

from teeter.codegen.checking.reference import open_onnxruntime
from teeter.codegen.compiler import compile_model
from teeter.codegen.describe import port_notes
from teeter.codegen.parity import check_parity
from teeter.common.errors import InputError

ROWS = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)


def with_density(distribution):
    action = distribution.sample()
    return action, distribution.log_prob(action).sum(-1)


def squashed(y):
    normal = Normal(y, y.clamp(-5, 2).exp())
    raw = normal.rsample()
    return 2 * raw.tanh() + 1, (normal.log_prob(raw) - torch.log(1 - raw.tanh() ** 2 + 1e-6)).sum(-1)


def gumbel_max(y):
    return ((y - torch.log(-torch.log(torch.rand_like(y) + 1e-20))).argmax(-1),)


def race(y):
    return ((y.softmax(-1) / -torch.log(1 - torch.rand_like(y))).argmax(-1),)


# From the last layer's values: what the policy exports, and the mode as torch gives it.
HEADS = {
    "gaussian": (lambda y: with_density(Normal(y, torch.ones(4) * 0.7)), lambda y: Normal(y, 0.7).mode),
    "squashed": (squashed, lambda y: 2 * y.tanh() + 1),
    "overflowing": (lambda y: (y + (y * 200).exp() * torch.randn_like(y),), lambda y: y),
    "clipped": (lambda y: ((y + torch.randn(1, 4)).clamp(-0.5, 0.5) / 3,), lambda y: y.clamp(-0.5, 0.5) / 3),
    "categorical": (lambda y: with_density(Categorical(logits=y)), lambda y: Categorical(logits=y).mode),
    "bernoulli": (lambda y: (torch.bernoulli(y.sigmoid()),), lambda y: Bernoulli(logits=y).mode),
    "gumbel": (gumbel_max, lambda y: y.argmax(-1)),
    "race": (race, lambda y: y.argmax(-1)),
}


class Policy(torch.nn.Module):
    def __init__(self, head):
        super().__init__()
        torch.manual_seed(0)
        self.actor, self.critic, self.head = torch.nn.Linear(3, 4), torch.nn.Linear(3, 1), head

    def forward(self, observation):
        return *self.head(self.actor(observation)), self.critic(observation)

    def export(self):
        stream = io.BytesIO()
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(self, (torch.zeros(1, 3),), stream, opset_version=17, dynamo=False)
        return onnx.load_from_string(stream.getvalue())


@pytest.mark.parametrize("name", HEADS)
def test_the_mode_is_that_of_torch(name, act):
    head, mode = HEADS[name]
    policy = Policy(head)
    model = policy.export()
    compiled = compile_model(model)
    action, *densities, value = (output.name for output in model.graph.output)
    assert [port.name for port in compiled.ports.outputs] == [action, value]
    assert compiled.simplified.random == densities
    assert any(repr(action) in note and "mode" in note for note in port_notes(compiled))
    expected = mode(policy.actor(torch.from_numpy(ROWS))).detach().numpy()
    np.testing.assert_allclose(act(compiled, ROWS), expected.reshape(len(ROWS), -1), atol=1e-6)


def parsed(body, outputs="float[1, 3] action"):
    return onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 17]>
        graph (float[1, 3] x) => ({outputs}, float[1, 1] value) <
            float[3, 3] w = {{1, 2, 3, -1, 0, 2, 0, 1, 1}}, float[3, 1] v = {{1, 2, 3}},
            float tenth = {{0.1}}, float[3] uneven = {{1, 5, 9}}
        > {{ value = MatMul(x, v)  {body} }}
    """)


@pytest.mark.parametrize(
    ("body", "output"),
    [
        ("action = Multinomial(x)", "int32[1, 1] action"),
        ("p = Sigmoid(x)  action = Bernoulli(p)", "float[1, 3] action"),
    ],
)
def test_the_mode_is_what_the_model_draws_most_often(body, output, act):
    model, row = parsed(body, output), np.float32([[-1, 1.5, 0.7]])
    # onnxruntime's Bernoulli gives 1 with the chance that the specification gives for 0.
    session = ReferenceEvaluator(model) if "Bernoulli" in body else open_onnxruntime(model)
    draws = np.array([session.run(["action"], {"x": row})[0][0] for _ in range(500)], int)
    compiled = compile_model(model)
    assert act(compiled, row)[0].tolist() == [np.bincount(column).argmax() for column in draws.T]
    assert check_parity(compiled).passed


NO_MODE = {
    "uniform": "n = RandomUniformLike(x)  action = Add(x, n)",
    "squared": "n = RandomNormalLike(x)  z = Add(x, n)  action = Mul(z, z)",
    "log-normal": "n = RandomNormalLike(x)  z = Add(x, n)  action = Exp(z)",
    "latent": "n = RandomNormalLike(x)  z = Add(x, n)  h = Tanh(z)  action = MatMul(h, w)",
    "epsilon": "n = RandomUniformLike(x)  explore = Less(n, tenth)  action = Where(explore, n, x)",
    "dropout": "p = Sigmoid(x)  keep = Bernoulli(p)  action = Mul(x, keep)",
    "uneven": "n = RandomUniformLike(x)  a = Log(n)  b = Neg(a)  c = Log(b)  d = Mul(c, uneven)"
    "  s = Sub(x, d)  action = Hardmax(s)",
    "noise": "action = RandomNormalLike(x)",
}


@pytest.mark.parametrize("name", NO_MODE)
def test_an_action_with_no_known_mode_is_refused_and_the_critic_does_not_stand_in(name):
    model = parsed(NO_MODE[name])
    with pytest.raises(InputError, match=r"'action' samples at random.*'value' with --output"):
        compile_model(model)
    assert check_parity(compile_model(model, outputs=["value"])).passed


def test_a_latent_sample_does_not_stand_in_for_the_action():
    with pytest.raises(InputError, match="'y' samples at random"):
        compile_model(parsed(NO_MODE["latent"].replace("action", "y"), "float[1, 3] z, float[1, 3] y"))


@pytest.mark.parametrize(
    "step", ["m = Abs(z)  y = Mul(z, m)", "m = Exp(z)  y = Mul(m, tenth)", "y = Softplus(z)"]
)
def test_an_unnamed_action_is_not_taken_for_the_probability_of_its_raw_sample(step):
    model = parsed(f"n = RandomNormalLike(x)  z = Add(x, n)  {step}", "float[1, 3] z, float[1, 3] y")
    with pytest.raises(InputError, match="'y' samples at random"):
        compile_model(model)


def test_a_deterministic_twin_stands_for_the_sample():
    body = "n = RandomNormalLike(x)  z = Add(x, n)  action = Tanh(z)  other = {}(x)"
    outputs = "float[1, 3] action, float[1, 3] other"
    assert compile_model(parsed(body.format("Tanh"), outputs)).simplified.wanted == ["other", "value"]
    assert compile_model(parsed(body.format("Identity"), outputs)).simplified.modes == ["action"]
