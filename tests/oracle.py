"""Comparing the fast training step with the plain one, weight by weight."""

import torch

from emcomm_baselines.training.batches import map_arrays
from emcomm_baselines.training.learner import Learner
from tests.plain import PlainGraphEncoder, PlainTeam


def linear(plain, fast):
    yield plain.weight, fast.weight, lambda w: w.T
    if plain.bias is not None:
        yield plain.bias, fast.bias, lambda b: b[0]


def affine(plain, fast):
    yield plain.weight, fast.weight, lambda w: w
    yield plain.bias, fast.bias, lambda b: b


def recurrent(embedding, cell, suffix, agent):
    fast = agent.lstm if hasattr(agent, "lstm") else agent.gru

    def gates(w):  # torch puts an LSTM's output gate last
        return w.unflatten(-1, (4, -1))[:, [0, 1, 3, 2]].flatten(1) if fast.kind == "lstm" else w

    yield embedding.weight, fast.embedding, lambda w: w
    for side, name in (("ih", "input"), ("hh", "hidden")):
        for part, layout in (("weight", torch.t), ("bias", torch.flatten)):
            theirs, ours = getattr(cell, f"{part}_{side}{suffix}"), getattr(fast, f"{name}_{part}")
            yield theirs, ours, lambda w, layout=layout: layout(gates(w))


def graph_encoder(plain, fast):
    yield from linear(plain.embed, fast.embed)
    yield from linear(plain.pool.gate_nn, fast.gate)
    for theirs, ours in zip(plain.norms, fast.norms, strict=True):
        yield from affine(theirs, ours)
    for theirs, ours in zip(plain.layers, fast.layers, strict=True):
        yield theirs.bias, ours.bias, torch.flatten
        if not plain.labelled:
            yield from linear(theirs.lin, ours.linear)
            continue
        yield from linear(theirs.lin_edge, ours.edge)
        yield theirs.att, ours.attention.weight, lambda w: w.view(1, 1, -1)
        for half, end in enumerate((theirs.lin_l, theirs.lin_r)):
            yield end.weight, ours.ends.weight, lambda w, half=half: w.chunk(2, -1)[half].T
            yield end.bias, ours.ends.bias, lambda b, half=half: b[0].chunk(2)[half]


def encoder(plain, fast):
    if isinstance(plain.projection, torch.nn.Linear):
        yield from linear(plain.projection, fast.linear)
        fast = fast.encoder
    if isinstance(plain.body, PlainGraphEncoder):
        yield from graph_encoder(plain.body, fast)
    elif plain.body:
        for i, block in enumerate(fast.blocks):
            yield from affine(plain.body.layers[4 * i], block)
            if block.norm:
                yield from affine(plain.body.layers[4 * i + 1], block.norm)
        if fast.norm:
            yield from affine(plain.body.norm, fast.norm)


def speaker(plain, fast):
    inner = fast.encoder
    if plain.mix:
        yield plain.mix[0].weight, inner.spread, lambda w: w.view(-1, 1, 1)
        yield plain.mix[1].weight, inner.scale, torch.flatten
        yield plain.mix[1].bias, inner.shift, torch.flatten
        yield plain.mix[3].weight, inner.gather, lambda w: w.view(1, -1, 1)
        yield from affine(plain.mix[4], inner.norm)
        inner = inner.encoder
    yield from encoder(plain.encoder, inner)
    yield from linear(plain.initial, fast.initial)
    yield from linear(plain.output, fast.output)
    yield from recurrent(plain.embedding, plain.cell, "", fast)
    yield plain.start, fast.start, torch.flatten


def listener(plain, fast):
    yield from recurrent(plain.embedding, plain.rnn, "_l0", fast)
    yield from linear(plain.head, fast.head)
    if plain.encoder:
        yield from encoder(plain.encoder, fast.encoder)


def matched_weights(plain, learner, seed):
    """(plain weight, stacked weight, a function that picks the former's layout from the latter)"""
    team, count = learner.team, len(plain.listeners)
    first = seed * len(plain.speakers)
    agents = [(speaker(x, team.speaker), first + i) for i, x in enumerate(plain.speakers)]
    agents += [
        (listener(x, team.listeners), seed * count + i) for i, x in enumerate(plain.listeners)
    ]
    if learner.config.estimator == "gumbel":
        ours = learner.estimator.temperature
        agents += [
            ([(x, ours, torch.squeeze)], first + i) for i, x in enumerate(plain.temperatures)
        ]
    for pairs, copy in agents:
        for theirs, ours, layout in pairs:
            yield theirs, ours, lambda x, layout=layout, copy=copy: layout(x[copy])


def plain_twin(learner, seed):
    plain = PlainTeam(learner.config, learner.team.game).to(learner.device)
    pairs = list(matched_weights(plain, learner, seed))
    assert len(pairs) == len(list(plain.parameters())) - len(plain.speakers) * (
        learner.config.estimator != "gumbel"
    )
    with torch.no_grad():
        for theirs, ours, pick in pairs:
            theirs.copy_(pick(ours))
    return plain, pairs


def plain_loss(plain, batch, seed):
    deal = map_arrays(lambda x: x[seed], batch.deal)
    if plain.config.shared_candidates:  # every round's own set, spelt out
        places = (
            deal.solutions[..., None]
            == torch.arange(deal.candidates.shape[2], device=deal.targets.device)[:, None]
        )
        deal = deal._replace(
            candidates=torch.where(places, deal.targets[:, None, None], deal.candidates)
        )
    return plain.loss(
        deal, batch.speaker_noise.split(len(plain.speakers))[seed], batch.listener_noise[seed]
    )


def batch_at(learner, step):
    numbers = (torch.tensor(x, device=learner.device) for x in (learner.team.seeds, step))
    return learner.dealer(*numbers)


def assert_same_gradients(config, seeds=(3, 4), tolerance=1e-3):
    learner = Learner(config, config.game(), list(seeds))
    batch = batch_at(learner, 0)
    losses = learner.estimator(learner.team, batch)["loss"]
    losses.sum().backward()
    for seed in range(len(seeds)):
        plain, pairs = plain_twin(learner, seed)
        # In float32, plain batch norm over whole images is itself several percent out.
        loss = plain_loss(plain.double(), batch, seed)
        loss.backward()
        torch.testing.assert_close(losses[seed], loss.float(), rtol=1e-4, atol=1e-4)
        largest = max(theirs.grad.norm() for theirs, *_ in pairs if theirs.grad is not None)
        for theirs, ours, pick in pairs:
            if theirs.grad is None:
                assert ours.grad is None or not pick(ours.grad).any()
                continue
            grad = torch.zeros_like(ours) if ours.grad is None else ours.grad
            error = (pick(grad) - theirs.grad).norm()
            assert error <= tolerance * theirs.grad.norm() + 1e-4 * largest, theirs.shape
