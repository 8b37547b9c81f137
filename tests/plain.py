"""The agents and losses in plain PyTorch: the gradient oracle, and the benchmarks' baseline."""

from functools import partial

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical
from torch.nn import functional as F
from torch_geometric.nn import GATv2Conv, GCNConv, aggr

from emcomm_baselines.agents.image_encoder import CNNS
from emcomm_baselines.training.team import architecture


class PlainGraphEncoder(nn.Module):
    def __init__(self, shapes, size):
        super().__init__()
        self.labelled = "edge_features" in shapes
        self.embed = nn.Linear(shapes["nodes"][-1], 52, bias=not self.labelled)
        widths = [(52, size // 2), (size // 2, size)]
        self.layers = nn.ModuleList(
            GATv2Conv(*w, edge_dim=4) if self.labelled else GCNConv(*w) for w in widths
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _, width in widths)
        self.pool = aggr.AttentionalAggregation(nn.Linear(size, 1))

    def forward(self, view):
        count, n_nodes = view["node_mask"].shape
        graph, source, target = view["adjacency"].nonzero().T
        present = view["node_mask"].flatten() > 0
        edges = (present.cumsum(0) - 1)[torch.stack([source, target]) + graph * n_nodes]
        labels = [view["edge_features"][graph, source, target]] if self.labelled else []
        nodes = self.embed(view["nodes"].flatten(0, 1)[present])
        for layer, norm in zip(self.layers, self.norms, strict=True):
            nodes = F.leaky_relu(norm(layer(nodes, edges, *labels)))
        owners = torch.arange(count, device=nodes.device).repeat_interleave(n_nodes)[present]
        return self.pool(nodes, owners, dim_size=count)


class PlainImageEncoder(nn.Module):
    def __init__(self, shape, design):
        super().__init__()
        layers, n_in = [], shape[-1]
        for n_out, pool in zip(design.channels, design.pools, strict=True):
            norm = nn.BatchNorm2d(n_out) if design.batch_norm else nn.Identity()
            activation = nn.ReLU() if design.batch_norm else nn.Identity()
            convolution = nn.Conv2d(n_in, n_out, design.kernel, padding="same")
            layers += [convolution, norm, activation, nn.MaxPool2d(pool)]
            n_in = n_out
        self.layers = nn.Sequential(*layers, nn.Flatten())
        self.size = n_in * shape[0] * shape[1] // (design.pools[0] * design.pools[1]) ** 2
        self.scale = design.feature_scale or 1
        self.norm = nn.BatchNorm1d(self.size) if design.feature_scale else nn.Identity()

    def forward(self, view):
        pixels = view["image"].permute(0, 3, 1, 2).to(self.layers[0].weight.dtype) / 255
        pixels = (pixels - 0.5) * 4 if isinstance(self.layers[1], nn.Identity) else pixels
        return self.norm(self.layers(pixels)) * self.scale


class PlainEncoder(nn.Module):
    def __init__(self, design, listens):
        super().__init__()
        self.body, self.projection = None, nn.Identity()
        shapes, embed = design.shapes_seen(listens), listens or design.informed_speaker
        if "nodes" in shapes:
            self.size = design.item_embedding
            self.body = PlainGraphEncoder(shapes, self.size)
            return
        if "image" in shapes:
            self.body = PlainImageEncoder(shapes["image"], CNNS[design.cnn])
        self.size = self.body.size if self.body else shapes["vector"][0]
        if embed:
            self.projection = nn.Linear(self.size, design.item_embedding)
            self.size = design.item_embedding

    def forward(self, view):
        return self.projection(self.body(view) if self.body else view["vector"])


class PlainSpeaker(nn.Module):
    def __init__(self, design):
        super().__init__()
        self.length, hidden = design.message_length, design.hidden_size
        self.encoder = PlainEncoder(design, False)
        self.mix = None
        if design.informed_speaker:
            self.mix = nn.Sequential(
                *(nn.Conv1d(1, hidden, 1, bias=False), nn.BatchNorm1d(hidden), nn.Tanh()),
                *(nn.Conv1d(hidden, 1, 1, bias=False), nn.BatchNorm1d(1), nn.Tanh()),
            )
        self.initial = nn.Linear(self.encoder.size, hidden)
        self.embedding = nn.Embedding(design.vocab_size, design.speaker_embedding)
        self.start = nn.Parameter(torch.zeros(design.speaker_embedding))
        self.lstm = design.speaker_network == "lstm"
        self.cell = (nn.LSTMCell if self.lstm else nn.GRUCell)(design.speaker_embedding, hidden)
        self.output = nn.Linear(hidden, design.vocab_size)

    def forward(self, view, choose):
        features = self.encoder(view)
        state = self.initial(self.mix(features[:, None])[:, 0] if self.mix else features)
        previous, symbols, logits = self.start.expand(len(state), -1), [], []
        state = (state, torch.zeros_like(state)) if self.lstm else state
        for position in range(self.length):
            state = self.cell(previous, state)
            logits.append(self.output(state[0] if self.lstm else state))
            symbols.append(choose(logits[-1], position))
            previous = embed(self.embedding, symbols[-1])
        return torch.stack(symbols, 1), torch.stack(logits, 1)


class PlainListener(nn.Module):
    def __init__(self, design):
        super().__init__()
        self.sizes, hidden = design.answer_sizes, design.listener_hidden_size
        self.embedding = nn.Embedding(design.vocab_size, design.listener_embedding)
        self.appended = design.appended_symbol
        kind = nn.LSTM if design.listener_network == "lstm" else nn.GRU
        self.rnn = kind(design.listener_embedding, hidden, batch_first=True)
        self.encoder = PlainEncoder(design, True) if design.n_candidates else None
        n_outputs = self.encoder.size if self.encoder else len(self.sizes) * max(self.sizes)
        self.head = nn.Linear(hidden, n_outputs)

    def forward(self, messages, candidates, last=None):
        """Logits `[round, position, entry, value]`, at every position or only at `last`."""
        if self.appended:
            zero = torch.zeros_like(messages[:, :1])
            if messages.is_floating_point():
                zero[..., 0] = 1
            messages = torch.cat([messages, zero], 1)
        states = self.rnn(embed(self.embedding, messages))[0]
        if last is not None:
            states = states[torch.arange(len(states), device=last.device), last, None]
        output = self.head(states)
        if self.encoder:
            encoded = self.encoder(candidates).unflatten(0, (len(messages), -1))
            return (output @ encoded.mT)[:, :, None]
        logits = output.unflatten(-1, (len(self.sizes), -1))
        for entry, size in enumerate(self.sizes):
            if size < max(self.sizes):
                logits[..., entry, size:] = -1e30
        return logits


def embed(embedding, symbols):
    return symbols @ embedding.weight if symbols.is_floating_point() else embedding(symbols)


def draw(logits, uniform):
    """Without `uniform`, as anyone would; with it, the same draw as the fast path's."""
    if uniform is None:
        return Categorical(logits=logits, validate_args=False).sample()
    cumulative = logits.softmax(-1).cumsum(-1)
    return torch.searchsorted(cumulative, (uniform * cumulative[..., -1:]).contiguous())[..., 0]


class PlainTeam(nn.Module):
    def __init__(self, config, game):
        super().__init__()
        self.config, self.game = config, game
        design = architecture(config, game)
        self.speakers = nn.ModuleList(PlainSpeaker(design) for _ in game.speakers)
        self.listeners = nn.ModuleList(PlainListener(design) for _ in game.audience.interests)
        self.temperatures = nn.ParameterList(
            torch.tensor(config.temperature) for _ in game.speakers
        )
        self.register_buffer("baselines", torch.zeros(len(self.speakers) + len(self.listeners)))
        self.register_buffer(
            "weights", torch.tensor(config.listener_weights or [1.0] * len(self.listeners))
        )
        self.steps = 0

    def loss(self, deal, speaker_noise=None, listener_noise=None):
        if self.config.estimator == "gumbel":
            return self.gumbel(deal, speaker_noise)
        return self.reinforce(deal, speaker_noise, listener_noise)

    def view(self, view, items):
        parts, dtype = view(items), self.baselines.dtype
        return {name: x.to(dtype) if x.is_floating_point() else x for name, x in parts.items()}

    def heard_by(self, i, said, deal):
        """From each speaker's messages. Under noise, hard ones become one-hot."""
        channel, messages = self.game.channel, said[0]
        if deal.sources is not None:
            messages = torch.stack([said[s][r] for r, s in enumerate(deal.sources[:, i])])
        if not channel.noisy:
            return messages
        if not messages.is_floating_point():
            messages = F.one_hot(messages, channel.vocab_size).to(self.baselines.dtype)
        rounds, first = [], int(channel.eos)
        for r, message in enumerate(messages):
            symbols, hard = list(message), message.argmax(1).tolist()
            if deal.shuffles is not None:
                length = [*hard, 0].index(0) if channel.eos else len(hard)
                symbols[:length] = [symbols[t] for t in deal.shuffles[r, i, :length].argsort()]
            for t, change in enumerate([] if deal.changes is None else deal.changes[r, i].tolist()):
                letters = symbols[t][first:].roll(change) * (change != -1)
                symbols[t] = torch.cat([symbols[t][:first], letters])
            rounds.append(torch.stack(symbols))
        return torch.stack(rounds)

    def verdict(self, scores, groups):
        together = groups[:, :, None] == groups[:, None]
        if self.config.group_reward == "all":
            return scores[:, None].where(together, torch.inf).amin(2)
        falling = scores[:, None].where(together, -torch.inf).sort(2, descending=True).values
        return falling.gather(2, together.sum(2, keepdim=True) // 2)[..., 0]

    def lengths(self, messages):
        """With any appended symbol, and which of the chosen positions count."""
        chosen, messages = messages.shape[1], F.pad(messages, (0, int(self.config.appended_symbol)))
        counts = torch.ones_like(messages)
        if self.game.channel.eos:
            counts[:, 1:] = (messages[:, :-1] != 0).cumprod(1)
        return counts.sum(1), counts[:, :chosen]

    def listen(self, i, messages, deal, last=None):
        """The listener's logits, its right answers, and which entries count."""
        if deal.candidates is None:
            entries = list(self.game.audience.interests[i])
            return self.listeners[i](messages, None, last), deal.targets, entries
        candidates = self.view(self.game.listener_view, deal.candidates[:, i].flatten(0, 1))
        return self.listeners[i](messages, candidates, last), deal.solutions[:, i], [0]

    def reinforce(self, deal, speaker_noise, listener_noise):
        config, weight = self.config, self.config.cross_entropy_weight
        target = self.view(self.game.view, deal.targets)
        spoken = [
            speaker(
                target,
                lambda x, t, s=s: draw(
                    x, None if speaker_noise is None else speaker_noise[s, :, t]
                ),
            )
            for s, speaker in enumerate(self.speakers)
        ]
        said = [messages for messages, _ in spoken]
        lengths = torch.stack([self.lengths(messages)[0] for messages in said], 1)
        sources = torch.zeros_like(deal.groups) if deal.sources is None else deal.sources

        correct, errors, answered = [], [], []
        for i in range(len(self.listeners)):
            last = lengths.gather(1, sources[:, i, None])[:, 0] - 1
            guesses, solution, entries = self.listen(i, self.heard_by(i, said, deal), deal, last)
            noise = None if listener_noise is None else listener_noise[:, i, :, None]
            answer = draw(guesses[:, 0], noise)
            belief = Categorical(logits=guesses[:, 0], validate_args=False)
            correct.append((answer == solution)[:, entries].all(1))
            errors.append(-belief.log_prob(solution)[:, entries].mean(1))
            answered.append(belief.log_prob(answer)[:, entries].sum(1))
        correct, errors, answered = (torch.stack(x, 1) for x in (correct, errors, answered))
        success, costs = self.verdict(correct.float(), deal.groups), weight * errors.detach()

        def weighted(success, correction=1):
            if config.success_weight != "standardised":
                return config.success_weight * success
            return (success - success.mean(0)) / (success.std(0, correction=correction) + 1e-9)

        rewards = weighted(success) - costs

        self.steps += 1
        baselines = self.baselines[len(said) :]
        running = config.baseline == "running"
        centres = baselines if running else rewards.mean(0)
        loss = (weight * errors - (rewards - centres) * answered).sum(1).mean()
        baselines += (rewards.mean(0) - baselines) / self.steps
        for s, (messages, logits) in enumerate(spoken):
            shares = (sources == s) * self.weights
            heard = slice(None) if deal.sources is None else shares.sum(1) > 0
            length, counts = self.lengths(messages[heard])
            won, lost = (((x * shares).sum(1) / shares.sum(1))[heard] for x in (success, costs))
            correction = int(len(said) == 1)
            earned = weighted(won, correction) - lost - config.length_cost * counts.sum(1)
            centre = (
                self.baselines[s]
                if running and config.advantage != "standardised"
                else earned.mean()
            )
            advantage = earned - centre
            self.baselines[s] += (earned.mean() - self.baselines[s]) / self.steps
            if config.advantage != "raw":
                advantage = advantage / (earned.std(correction=correction) + 1e-9)
            policy = Categorical(logits=logits[heard], validate_args=False)
            loss = loss - (advantage * (policy.log_prob(messages[heard]) * counts).sum(1)).mean()
            loss = (
                loss - config.entropy_weight * ((policy.entropy() * counts).sum(1) / length).mean()
            )
        return loss

    def gumbel(self, deal, noise):
        def choose(s, logits, position):
            uniform = torch.rand_like(logits) if noise is None else noise[s, :, position]
            soft = ((logits - (-uniform.log()).log()) / self.temperatures[s]).softmax(-1)
            hard = F.one_hot(soft.argmax(-1), soft.shape[-1])
            return soft + (hard - soft).detach() if self.config.straight_through else soft

        target = self.view(self.game.view, deal.targets)
        said = [speaker(target, partial(choose, s))[0] for s, speaker in enumerate(self.speakers)]
        losses = []
        for i in range(len(self.listeners)):
            messages = self.heard_by(i, said, deal)
            logits, solution, entries = self.listen(i, messages, deal)
            loss, going_on = 0, 1
            for t in range(messages.shape[1]):
                error = F.cross_entropy(logits[:, t].mT, solution, reduction="none")[:, entries]
                ends = messages[:, t, 0] * self.game.channel.eos if t + 1 < messages.shape[1] else 1
                loss = loss + going_on * ends * (error.mean(1) + self.config.length_cost * (t + 1))
                going_on = going_on * (1 - ends)
            losses.append(loss)
        fits = self.verdict(-torch.stack(losses, 1), deal.groups)
        return -(fits * self.weights / self.weights.mean()).mean()


def plain_step(config, device="cpu", pieces=1):
    """A function that makes one training step. `pieces` splits a batch too large for memory."""
    game = config.game()
    team = PlainTeam(config, game).to(device)
    optimiser = torch.optim.Adam(team.parameters(), config.learning_rate)
    size = config.batch_size // pieces
    # Dealt beforehand, so that the baseline pays nothing for our rules.
    deal = game.deal(0, np.arange(size))
    deal = type(deal)(*(None if x is None else torch.as_tensor(x, device=device) for x in deal))

    def step():
        optimiser.zero_grad()
        for _ in range(pieces):
            team.loss(deal).backward()
        optimiser.step()

    return step
