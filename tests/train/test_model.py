import os
import shutil
import signal
import struct
from pathlib import Path

import numpy as np
import pytest

import tvmops
from tests import processes
from tests.train.problems import RATE, X, Y, data, descent, parts
from tvmops import Tensor, train


def test_train_eval_and_predict(mode, traces, capsys):
    model, history = train.Model(*parts(), {"mse", "loss"}), train.History()
    model.train(2, data(), [train.LossMonitor(3), train.TimeMonitor(), history])
    weights, losses = descent(8)
    assert len(traces) == 1 + (mode == "pynative")  # which compiles on the second call
    assert history.history["net_output"] == pytest.approx(losses[3::4], 1e-4)
    printed = capsys.readouterr()
    assert "epoch: 2 step: 2, loss is" in printed.out and "Train epoch time" in printed.out and not printed.err
    np.testing.assert_allclose(model.predict(Tensor(X)), X @ weights.T, 1e-4)
    assert model.eval(data()) == pytest.approx(dict.fromkeys(["loss", "mse"], ((X @ weights.T - Y) ** 2).mean()), 1e-4)


def test_the_order_of_a_callbacks_moments():
    seen = []
    moments = [name for name in dir(train.Callback) if name.startswith("on_")]
    noting = train.LambdaCallback(**{name: lambda _, name=name: seen.append(name[3:]) for name in moments})
    train.Model(*parts(), {"mse"}).fit(1, data(16), data(16), callbacks=noting)
    whole = ["begin", "epoch_begin", "step_begin", "step_end", "epoch_end", "end"]
    training, evaluating = ([f"{mode}_{moment}" for moment in whole] for mode in ("train", "eval"))
    assert seen == training[:4] + evaluating + training[4:]


def test_the_last_checkpoints_stay_and_a_second_run_keeps_those_of_the_first(tmp_path):
    for _ in range(2):
        config = train.CheckpointConfig(3, keep_checkpoint_max=2, append_info=["step_num"])
        train.Model(*parts()).train(2, data(), train.ModelCheckpoint("net", tmp_path, config))
    assert sorted(os.listdir(tmp_path)) == ["net-2_2.ckpt", "net-2_4.ckpt", "net_1-2_2.ckpt", "net_1-2_4.ckpt"]
    saved = train.load_checkpoint(tmp_path / "net-2_2.ckpt")
    np.testing.assert_allclose(saved["weight"], descent(6)[0], 1e-5)
    assert int(saved["step_num"]) == 6


def test_stopping_early_and_lowering_the_rate():
    worse = iter([3, 2, 5, 6, 7])

    class Scripted(train.MSE):
        def eval(self):
            return next(worse)

    net, loss, optimizer = parts()
    stop = train.EarlyStopping("my_loss", patience=2, restore_best_weights=True)
    rates = []
    noting = train.LambdaCallback(on_train_epoch_begin=lambda _: rates.append(optimizer.learning_rate.item()))
    callbacks = [train.ReduceLROnPlateau("my_loss", 0.5, patience=1), stop, noting]
    train.Model(net, loss, optimizer, {"my_loss": Scripted()}).fit(9, data(), data(), callbacks=callbacks)
    assert stop.stopped_epoch == 4 and rates == pytest.approx([RATE, RATE, RATE, RATE / 2])
    np.testing.assert_allclose(net.weight, descent(8)[0], 1e-5)


def test_a_scheduler_and_a_signal(tmp_path):
    def rate_after(rate, step):
        if step == 3:
            signal.raise_signal(signal.SIGUSR1)
        return 0

    callbacks = [train.LearningRateScheduler(rate_after), train.OnRequestExit(directory=tmp_path, sig=signal.SIGUSR1)]
    train.Model(*parts()).train(9, data(), callbacks)
    saved = train.load_checkpoint(tmp_path / "Net_train.ckpt")
    np.testing.assert_allclose(saved["weight"], descent(1)[0], 1e-5)
    assert saved["global_step"].item() == 3


def test_tensorboard_gets_the_losses(tmp_path):
    from tensorboardX.proto.event_pb2 import Event

    train.Model(*parts()).train(1, data(), train.SummaryCollector(tmp_path, 2))
    with train.SummaryRecord(tmp_path) as record:
        record.add_value("scalar", "loss", Tensor(7.0))
        record.add_value("histogram", "inputs", Tensor(X))
        record.add_value("image", "images", X.reshape(1, 3, 4, 4))
        record.record(9)
    found = {}
    for path in tmp_path.glob("*tfevents*"):
        content = path.read_bytes()
        while content:
            end = 12 + struct.unpack_from("<Q", content)[0]
            event, content = Event.FromString(content[12:end]), content[end + 4 :]
            found |= {(value.tag, event.step): value.simple_value for value in event.summary.value}
    assert [found["loss", step] for step in (1, 2, 4, 9)] == pytest.approx(
        [*np.take(descent(4)[1], [0, 1, 3]), 7], 1e-5
    )
    assert ("inputs", 9) in found and ("images", 9) in found


KILLED = """
    import os, sys
    from tests.train.problems import data
    from tvmops import train

    if sys.argv[2] == "whole":
        tvmops.set_seed(int(sys.argv[3]))
    net = nn.SequentialCell(nn.Dense(3, 8, 1, 0), nn.BatchNorm1d(8), nn.Dropout(p=0.3), nn.Dense(8, 1, 1, 0))

    def note(context):
        params = context.original_args()
        print(params.seed, params.steps_done, params.net_outputs.item(), flush=True)
        if sys.argv[2] == "killed" and params.steps_done == 7:
            os.kill(os.getpid(), 9)

    rows = data(shuffle=True).map(lambda x: x + np.float32(np.random.rand()))
    model = train.Model(net, nn.MSELoss(), nn.Adam(net.trainable_params(), nn.CosineDecayLR(0.0, 0.1, 12)))
    model.train(3, rows, [train.BackupAndRestore(sys.argv[1], 3), train.LambdaCallback(on_train_step_end=note)])
"""


def test_a_killed_run_resumes_with_the_same_losses(tmp_path):
    before = processes.start(KILLED, tmp_path, "killed").communicate(timeout=600)[0].splitlines()
    after = processes.run(KILLED, tmp_path, "again").splitlines()
    whole = processes.run(KILLED, tmp_path, "whole", before[0].split()[0]).splitlines()
    assert (before, after) == (whole[:7], whole[6:]) and len(whole) == 12 and not os.listdir(tmp_path)


def test_a_terminal_shows_a_bar(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    train.Model(*parts()).train(1, data())
    assert "Epoch 1" in capsys.readouterr().err


def test_a_loop_of_ones_own():
    net, loss, optimizer = parts()
    step = train.build_train_network(net, optimizer, loss)
    assert [step(*batch).item() for batch in train.DatasetHelper(data())] == pytest.approx(descent(4)[1], 1e-5)


def test_refusals():
    model = tvmops.Model(*parts())
    with pytest.raises(ValueError, match="Pass `metrics` to Model"):
        model.eval(data())
    with pytest.raises(ValueError, match="the data set is empty"):
        model.train(1, data().batch(9, drop_remainder=True))
    with pytest.raises(ValueError, match="LossMonitor: at epoch: 1 step: 1 the loss is nan"):
        model.train(1, [(X * np.nan, Y)], train.LossMonitor())


def test_a_backup_of_format_1_still_opens(tmp_path):
    shutil.copy(Path(__file__).parent / "fixtures" / "backup_format1.ckpt", tmp_path / "backup.ckpt")  # after an epoch
    net, loss, optimizer = parts()
    train.Model(net, loss, optimizer).train(2, data(), [train.BackupAndRestore(tmp_path), history := train.History()])
    np.testing.assert_allclose(net.weight, descent(8)[0], 1e-5)
    assert history.epoch == {"epoch": [2]}
