from dataclasses import replace

import pytest
import torch
from torch import nn

from emcomm_baselines.agents import recurrent, stacked
from emcomm_baselines.agents.image_encoder import CNNS, ConvBlock
from emcomm_baselines.training.learner import Learner
from tests.baselines.cases import CASES, MODULE_CASES
from tests.oracle import assert_same_gradients, batch_at, plain_loss, plain_twin


def stepped(config, seeds, steps=3):
    learner = Learner(config, config.game(), seeds)
    for _ in range(steps):
        learner.step()
    return learner


@pytest.mark.parametrize("case", CASES)
def test_loss_and_gradients_equal_plain_pytorch_and_pyg(case):
    assert_same_gradients(CASES[case])


def test_several_steps_equal_plain_adam_with_running_baselines():
    config = CASES["groups"]
    learner = Learner(config, config.game(), [1])
    plain, pairs = plain_twin(learner, 0)
    optimiser = torch.optim.Adam(plain.parameters(), config.learning_rate)
    for step in range(4):
        optimiser.zero_grad()
        plain_loss(plain, batch_at(learner, step), 0).backward()
        optimiser.step()
        learner.step()
    for theirs, ours, pick in pairs:
        torch.testing.assert_close(pick(ours), theirs, atol=2e-5, rtol=0)


@pytest.mark.parametrize("case", ["groups", "edge", "image", "population", "padded", *MODULE_CASES])
def test_a_seed_is_untouched_by_its_companions(case):
    config = (CASES | MODULE_CASES)[case]
    first, second = (stepped(config, seeds).state(0) for seeds in ([5, 6], [5, 7]))
    assert all(torch.equal(first[name], second[name]) for name in first)

    poisoned = Learner(config, config.game(), [5, 6])
    for tensor in poisoned.state(1).values():
        tensor.fill_(torch.nan)
    for _ in range(3):
        poisoned.step()
    assert poisoned.is_finite() == [True, False]
    assert all(torch.equal(first[name], tensor) for name, tensor in poisoned.state(0).items())


def test_a_batched_seed_follows_the_same_seed_alone():
    alone, batched = stepped(CASES["groups"], [6]).state(0), stepped(CASES["groups"], [5, 6])
    torch.testing.assert_close(batched.state(1), alone, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("estimator", ["reinforce", "gumbel"])
def test_group_size_changes_what_is_learned(estimator):
    config = replace(CASES["discriminate"], estimator=estimator)
    together, apart = (stepped(replace(config, group_size=n), [0]).state() for n in (3, 1))
    assert not torch.allclose(together["speaker.output.weight"], apart["speaker.output.weight"])


@pytest.mark.parametrize(
    "change",
    [
        {"advantage": "standardised"},
        {"listener_advantage": "standardised"},
        {"baseline": "batch"},
        {"listener_answers": "greedy"},
        {"group_cross_entropy": True},
    ],
    ids=lambda change: next(iter(change)),
)
def test_each_open_choice_changes_the_loss(change):
    configs = CASES["groups"], replace(CASES["groups"], **change)
    usual, changed = (stepped(config, [0], 1).figures["loss"] for config in configs)
    assert not torch.allclose(usual, changed, atol=1e-4)


def test_a_reset_clears_one_listener_and_nothing_else():
    learner = stepped(CASES["discriminate"], [0, 1])
    before = {name: tensor.clone() for name, tensor in learner.state().items()}
    learner.reset_listener(1)
    for name, tensor in learner.state().items():
        if name.startswith(("listeners.", "adam.listeners.")):
            changed = (tensor != before[name]).reshape(6, -1).any(1)
            assert changed.tolist() == [False, True, False] * 2, name
            assert name.startswith("listeners.") or not tensor[1::3].any()
        elif "listener_baseline" in name:
            assert (tensor == 0).flatten().tolist() == [False, True, False] * 2
        else:
            assert torch.equal(tensor, before[name])


@pytest.fixture
def forms_for_a_gpu(monkeypatch):
    """A compiler on a CPU is otherwise given forms of its own."""
    monkeypatch.setattr(stacked, "compiled_on_cpu", lambda _: False)
    for module in (stacked, recurrent):
        monkeypatch.setattr(module, "compiled_on_gpu", lambda _: torch.compiler.is_compiling())


@pytest.mark.parametrize(
    "case",
    [
        "groups",
        "eos",
        "edge",
        "functor",
        "image",
        "onednn",
        "shared",
        "scenes",
        "compact",
        "population",
        "noise-eos",
        "soft-noise",
        "padded",
        "lstm",
    ],
)
def test_the_step_traces_as_one_static_graph_with_no_host_read(case, forms_for_a_gpu):
    """A read of a tensor's value, or a shape that depends on one, would fail `fullgraph`."""
    learner = stepped(CASES[case], [0, 1], 1)
    graphs = []

    def keep(graph, inputs):
        graphs.append(graph)
        return graph

    def loss(seeds, step):
        return learner.estimator(learner.team, learner.dealer(seeds, step))["loss"]

    seeds = torch.tensor([0, 1])
    before = {name: tensor.clone() for name, tensor in learner.state().items()}
    expected = loss(seeds, torch.tensor(1))
    for name, tensor in learner.state().items():
        tensor.copy_(before[name])
    torch.compiler.reset()
    traced = torch.compile(loss, backend=keep, fullgraph=True, dynamic=False)
    torch.testing.assert_close(traced(seeds, torch.tensor(1)), expected, atol=1e-4, rtol=1e-4)
    traced(seeds, torch.tensor(2))
    [graph] = graphs
    values = [node.meta.get("example_value") for node in graph.graph.nodes]
    sizes = [size for x in values if isinstance(x, torch.Tensor) for size in x.shape]
    assert all(type(size) is int for size in sizes)
    assert not any(isinstance(x, torch.SymInt | torch.SymFloat | torch.SymBool) for x in values)


@pytest.mark.parametrize("case", CASES | MODULE_CASES)
def test_a_step_on_another_device_uses_no_tensor_from_the_cpu(case):
    """The meta device takes a GPU's branches, and refuses host reads and mixed devices."""
    config = (CASES | MODULE_CASES)[case]
    learner = Learner(config, config.game(), [0, 1])
    team, estimator = learner.team.to("meta"), learner.estimator.to("meta")
    batch = learner.dealer(*(torch.tensor(x, device="meta") for x in ([0, 1], 0)))
    grads = torch.autograd.grad(
        estimator(team, batch)["loss"].sum(), [*team.parameters()], materialize_grads=True
    )
    assert {grad.device.type for grad in grads} == {"meta"}


@pytest.mark.parametrize("case", ["groups", "lstm", "soft-noise"])
def test_a_compiled_step_has_the_eager_ones_gradients(case, forms_for_a_gpu):
    """Its backward pass recomputes from buffers, so it would notice one that changed too early."""
    grads = []
    for backend in (None, "aot_eager"):
        learner = stepped(CASES[case], [0], 1)
        torch.compiler.reset()
        estimate = (
            torch.compile(learner.estimator, backend=backend, fullgraph=True)
            if backend
            else learner.estimator
        )
        loss = estimate(learner.team, batch_at(learner, 1))["loss"]
        grads.append(torch.autograd.grad(loss.sum(), [*learner.team.parameters()]))
    torch.testing.assert_close(*grads, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("training", [True, False])
def test_pooling_before_batch_norm_changes_nothing_even_where_it_reverses_a_channel(training):
    torch.manual_seed(0)
    ours = ConvBlock(1, 2, 4, 4, CNNS["multi-entity"]).train(training)
    plain = nn.Sequential(
        nn.Conv2d(2, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(4)
    ).train(training)
    plain[1].weight.data = torch.tensor([1.0, -2.0, 0.5, -0.1])
    plain[1].running_mean.normal_()
    for mine, theirs in ((ours, plain[0]), (ours.norm, plain[1])):
        for name in mine.fills:
            getattr(mine, name).data = getattr(theirs, name).data[None].clone()
    images = torch.rand(5, 2, 18, 18, requires_grad=True)
    found, expected = ours(images), plain(images)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(ours.norm.running_mean[0], plain[1].running_mean)
    torch.testing.assert_close(ours.norm.running_var[0], plain[1].running_var)
    mine = torch.autograd.grad(found.square().mean(), [images, ours.weight, ours.norm.weight])
    theirs = torch.autograd.grad(
        expected.square().mean(), [images, plain[0].weight, plain[1].weight]
    )
    torch.testing.assert_close([x.squeeze(0) for x in mine], list(theirs), atol=1e-5, rtol=1e-3)
