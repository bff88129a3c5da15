"""Machines, played by local stores, share results through real servers."""

import os
import shutil
import signal
import socket
import subprocess
import threading
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import servers
from harness import CACHECC, COMPILE, KERNEL, SLIM_FLAGS, Result, WithHelpers
from servers import Server

ARGS = f"{SLIM_FLAGS} -MD {COMPILE}"
KEYS = {"AWS_ACCESS_KEY_ID": "the-id", "AWS_SECRET_ACCESS_KEY": "hunter2"}


class Team(WithHelpers):
    def setUp(self) -> None:
        super().setUp()
        self.write("k.cu", '#include "api.h"\n' + KERNEL)
        self.write("api.h", "int first();\n")
        self.machines = 0

    def new_machine(self) -> Result:
        """Compiles with an empty local store, and a fresh clone."""
        self.machines += 1
        self.env["CACHECC_DIR"] = str(self.root / f"store{self.machines}")
        for name in ("k.cu", "api.h"):
            self.write(name, (self.dir / name).read_text())
        result = self.cached(ARGS)
        self.assertEqual((result.status, result.stderr), (0, ""))
        return result

    def share_through(self, url: str, **env: str) -> Result:
        self.env.update(CACHECC_REMOTE=url, **env)
        first = self.new_machine()
        self.command("flush")
        second = self.new_machine()
        self.assertEqual((second.started, second.files), ([], first.files))
        return first

    def counted(self, name: str) -> list[int]:
        return [remote[name] for remote in self.stats()["remote"].values()]

    def diagnosis(self, url: str, **env: str) -> str:
        said = self.refusal("doctor", "no-nvcc", CACHECC_REMOTE=url, **env)
        self.assertNotIn("hunter", said)
        return next(line for line in said.splitlines() if line[6:].startswith("remote"))

    def check_healing(self, files: list[Any], first: Result) -> None:
        for number, path in enumerate(files):
            content = path.read_bytes()
            path.write_bytes([content[:-1], content[:-1] + bytes([content[-1] ^ 1]), b"<html>",
                              b""][number % 4])
        self.assertEqual(self.new_machine().files, first.files)
        self.assertGreater(sum(self.counted("errors")), 0)
        self.command("flush")
        self.assertEqual(self.new_machine().started, [])


class Protocols(Team):
    def test_a_directory_shares_every_rung(self) -> None:
        team = self.root / "our téam"
        team.mkdir()
        team.chmod(0o1777)
        first = self.share_through(f"file://{team}", CACHECC_REUSE="always")
        self.assertEqual(list(team.rglob("*.m")), [])
        self.assertEqual({path.stat().st_mode & 0o7777 for path in team.rglob("*")}, {0o777, 0o666})
        self.check_healing(sorted(team.rglob("*.?")), first)

        self.write("api.h", "int first();\nint second();\n")
        edited = self.new_machine()
        self.assertFalse({"cicc", "ptxas"} & set(edited.started))
        self.assert_equivalent(edited, self.plain(ARGS))
        self.command("flush")
        self.write("api.h", "int first();\n")
        self.assertEqual(self.new_machine().started, [])  # the lists of records were merged
        self.command("forget", "k.o")
        self.assertIn("ptxas", self.cached(ARGS).started)

    def test_redis(self) -> None:
        server = self.serve(servers.redis(self.root / "redis", "--requirepass", "hunter2/@"))
        address = f"127.0.0.1:{server.port}/3"

        def ask(*words: str) -> str:
            return subprocess.check_output(["redis-cli", "-p", str(server.port), "-n", "3", *words],
                                           env={**self.env, "REDISCLI_AUTH": "hunter2/@"}).decode()

        first = self.share_through(f"redis://:hunter2%2F@@{address}|expiry=2d")
        keys = ask("keys", "*").split()
        self.assertGreater(int(ask("ttl", keys[0])), 86400)
        for key in keys:
            ask("setrange", key, "30", "damage")
        ask("client", "kill", "type", "normal")
        self.check_healing([], first)
        for path in self.root.glob("store*/**/*"):
            self.assertFalse(path.is_file() and b"hunter" in path.read_bytes(), path)
        self.assertNotIn("hunter", self.command("config") + self.command("stats"))

        for url in (f"redis://:hunter3@{address}", f"redis://{address}"):
            self.assertRegex(self.diagnosis(url), "FAIL.*credentials are wrong")
        ask("config", "set", "maxmemory", "1")
        self.assertRegex(self.diagnosis(self.env["CACHECC_REMOTE"]), "FAIL.*full")

    def test_https_with_a_token(self) -> None:
        guard = 'if ($http_authorization != "Bearer hunter2") { return 401; }'
        server = self.serve(servers.nginx(self.root / "nginx", guard, True))
        url = f"https://127.0.0.1:{server.port}/a b"
        trusted = f"{url}|ca-file={server.directory}/cert.pem"
        first = self.share_through(f"{trusted}|bearer-token=hunter2")
        requests = [line.split() for line in (server.directory / "access").read_text().splitlines()]
        self.assertLess(len({connection for connection, _, _ in requests}), len(requests) / 3)
        self.check_healing(server.files(), first)
        self.assertRegex(self.diagnosis(f"{url}|bearer-token=hunter2"), "FAIL.*certificate")
        self.assertRegex(self.diagnosis(f"{trusted}|bearer-token=hunter3"), "FAIL.*credentials")
        self.assertIn("cicc", self.cached(ARGS, CACHECC_REMOTE=trusted,
                                          CACHECC_DIR=str(self.root / "stranger")).started)

    def test_webdav_needs_its_collections_made(self) -> None:
        server = self.serve(servers.rclone(self.root / "dav", "webdav",
                                           "--user", "me", "--pass", "hunter2"))
        first = self.share_through(f"http://me:hunter2@127.0.0.1:{server.port}/not/there/yet")
        self.check_healing(server.files(), first)

    def test_s3(self) -> None:
        server = self.serve(servers.rclone(self.root / "s3", "s3", "--auth-key", "the-id,hunter2"))
        self.write("../aws", "[default]\naws_access_key_id = other\r\n[ci]\r\n" +
                   "".join(f"{name.lower()} = {value}\r\n" for name, value in KEYS.items()))
        first = self.share_through("s3://bucket/a+b=c é", AWS_PROFILE="ci",
                                   AWS_SHARED_CREDENTIALS_FILE="../aws",
                                   AWS_ENDPOINT_URL=f"http://127.0.0.1:{server.port}")
        self.check_healing(server.files(), first)
        self.assertRegex(self.diagnosis("s3://nothing", **KEYS), "FAIL.*no such bucket")
        wrong = {**KEYS, "AWS_SECRET_ACCESS_KEY": "hunter3"}
        self.assertRegex(self.diagnosis("s3://bucket", **wrong), "FAIL.*credentials are wrong")

    def test_what_only_amazon_does(self) -> None:
        """No server that can run here redirects, throttles, or denies what is missing."""
        objects: dict[str, bytes] = {}
        requests: list[Any] = []

        class Amazon(BaseHTTPRequestHandler):
            def answer(self, status: int, body: bytes) -> None:
                self.send_response(status)
                self.send_header("x-amz-bucket-region", "eu-west-1")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def do_GET(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                requests.append((self.command, self.headers))
                if "/eu-west-1/s3/" not in self.headers.get("Authorization", "/eu-west-1/s3/"):
                    self.answer(301, b"<Error><Code>PermanentRedirect</Code></Error>")
                elif len(requests) == 3:
                    self.answer(503, b"<Error><Code>SlowDown</Code></Error>")
                elif self.command == "PUT":
                    objects[self.path] = body
                    self.answer(200, b"")
                elif self.path in objects:
                    self.answer(200, objects[self.path])
                else:
                    self.answer(403, b"<Error><Code>AccessDenied</Code></Error>")

            do_PUT = do_GET

            def log_message(self, *_: Any) -> None:
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Amazon) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            self.addCleanup(server.shutdown)
            self.share_through("s3://bucket", AWS_SESSION_TOKEN="token", **KEYS,
                               AWS_ENDPOINT_URL_S3=f"http://127.0.0.1:{server.server_port}")
            for _, headers in requests:
                self.assertIn("x-amz-content-sha256;x-amz-date;x-amz-security-token",
                              headers["Authorization"])
            requests.clear()
            del self.env["AWS_ACCESS_KEY_ID"]  # as for a pull request from a fork
            self.assertEqual(self.new_machine().started, [])
            self.edit("k.cu", "1234", "4321")
            self.new_machine()
            self.command("flush")
            self.assertEqual({(method, headers["Authorization"]) for method, headers in requests},
                             {("GET", None)})


class Levels(Team):
    def test_a_hit_fills_the_levels_above_that_can_be_written(self) -> None:
        locked, near, far = (self.root / name for name in ("locked", "near", "far"))
        locked.mkdir()
        self.share_through(f"file://{far}")
        self.env["CACHECC_REMOTE"] = f"file://{locked}|read-only file://{near}, file://{far}"
        self.assertEqual(self.new_machine().started, [])
        self.command("flush")
        self.assertEqual(os.listdir(locked), [])
        shutil.rmtree(far)
        self.assertEqual(self.cached(ARGS, CACHECC_REMOTE="off").started, [])
        self.assertEqual(self.new_machine().started, [])

    def test_a_whole_compile_takes_two_round_trips(self) -> None:
        """The relay holds each of the blobs' requests back until the other has come too."""
        server = self.serve(servers.redis(self.root / "redis"))
        self.share_through(f"redis://127.0.0.1:{server.port}")
        kinds, both = [], threading.Barrier(2, timeout=2)

        def watch(data: bytes, is_request: bool) -> None:
            if is_request:
                kinds.append(data[-3:-2])
                if kinds[-1] == b"b":
                    both.wait()

        self.env["CACHECC_REMOTE"] = f"redis://127.0.0.1:{self.relay(server.port, watch)}"
        self.assertEqual(self.new_machine().started, [])
        self.assertEqual(kinds, [b"r", b"b", b"b"])


class Trouble(Team):
    def test_a_server_dies_in_mid_transfer(self) -> None:
        self.write("api.h", 'const char* noise() { return "%s"; }\n' % os.urandom(200_000).hex())
        expected = self.new_machine().files
        for name, server in (("redis", servers.redis(self.root / "redis", "--appendonly", "yes")),
                             ("http", servers.nginx(self.root / "nginx")),
                             ("http", servers.rclone(self.root / "dav", "webdav")),
                             ("s3", servers.rclone(self.root / "s3", "s3",
                                                   "--auth-key", "the-id,hunter2"))):
            self.serve(server)
            for uploading in (True, False):
                with self.subTest(server=server.command[:3], uploading=uploading):
                    self.die_in_mid_transfer(name, server, uploading, expected)

    def die_in_mid_transfer(self, scheme: str, server: Server, uploading: bool,
                            expected: dict[str, bytes]) -> None:
        def reach(port: int) -> None:
            self.env.update(KEYS, AWS_ENDPOINT_URL=f"http://127.0.0.1:{port}", CACHECC_REMOTE=(
                "s3://bucket" if scheme == "s3" else f"{scheme}://127.0.0.1:{port}"))

        def cut(data: bytes, is_request: bool) -> None:
            if is_request == uploading and len(data) > 30_000:
                server.kill()
                raise ConnectionResetError

        if not uploading:
            server.start()
            reach(server.port)
            self.new_machine()
            self.command("flush")
        reach(self.relay(server.port, cut))
        made = self.new_machine().files
        self.assertEqual(made, expected)
        self.assertIn("uploads failed", self.refusal("flush"))
        self.assertIsNotNone(server.process.poll())
        self.command("flush")

    def test_a_silent_server_is_left_alone(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as silent:
            self.env.update(CACHECC_REMOTE=f"redis://127.0.0.1:{silent.getsockname()[1]}",
                            CACHECC_REMOTE_TIMEOUT="0.3s")
            self.new_machine()
            self.assertEqual(self.counted("errors"), [1])
            self.assertGreater(self.counted("skipped")[0], 4)
            self.assertIn("did not answer", self.refusal("flush"))

    def test_uploads_outlast_an_outage(self) -> None:
        server = self.serve(servers.redis(self.root / "redis"))
        self.env["CACHECC_REMOTE"] = f"redis://127.0.0.1:{server.port}"
        server.kill()
        self.new_machine()
        self.write("api.h", "int second();\n")
        self.cached(ARGS)
        server.start()
        self.command("flush")
        for state in ("int first();\n", "int second();\n"):
            self.write("api.h", state)
            self.assertEqual(self.new_machine().started, [])

    def test_what_shares_nothing_is_no_success(self) -> None:
        server = self.serve(servers.nginx(self.root / "nginx", """
            location /c { return 302 /login; } location /login { return 200 'Who are you?'; }"""))
        self.env["CACHECC_REMOTE"] = f"http://127.0.0.1:{server.port}/c"
        self.new_machine()
        self.assertIn("login page", self.refusal("flush"))
        self.assertRegex(self.diagnosis(f"file://{self.root}/not/mounted"), "FAIL")
        self.assertRegex(self.diagnosis("s3://b", AWS_PROFILE="typo", AWS_ENDPOINT_URL=(
            f"http://127.0.0.1:{server.port}")), "FAIL.*AWS_PROFILE")

        self.env.update(CACHECC_REMOTE=f"file://{self.root}/team", CACHECC_MAX_SIZE="1k")
        self.new_machine()
        self.command("stats", "--zero")
        self.assertIn("local store did not take", self.refusal("flush"))

    def test_flush_fails_if_nothing_can_be_uploaded(self) -> None:
        self.assertIn("remote is wrong", self.refusal("flush", CACHECC_REMOTE="file:/x"))
        self.assertIn("no local store", self.refusal(
            "flush", CACHECC_REMOTE=f"file://{self.root}/team", CACHECC_DIR="/dev/null"))

    def test_the_helper(self) -> None:
        self.env.update(CACHECC_REMOTE=f"file://{self.root}/team", PRIVATE="x")
        reader, writer = os.pipe()
        subprocess.run([CACHECC, self.nvcc, *ARGS.split()], cwd=self.dir, env=self.env, check=True,
                       capture_output=True, pass_fds=[writer])
        os.close(writer)
        self.assertEqual(os.read(reader, 1), b"")  # it holds no pipe of the build's
        os.close(reader)
        helper, = self.helpers()
        self.assertNotIn(b"PRIVATE", (helper / "environ").read_bytes())
        self.assertEqual((self.root / f"cachecc-{os.getuid()}").stat().st_mode & 0o777, 0o700)
        self.command("flush")
        os.kill(int(helper.name), signal.SIGKILL)
        self.env["CACHECC_HELPER_IDLE"] = "0.2s"
        self.assertEqual(self.new_machine().started, [])
        self.wait_until(lambda: not self.helpers())
        self.assertEqual(self.new_machine().started, [])

    def test_a_missing_helper_fails_no_compile(self) -> None:
        alone = shutil.copy(CACHECC, self.tmp)
        self.env["CACHECC_REMOTE"] = f"file://{self.root}/team"
        result = self.execute([alone, self.nvcc, *ARGS.split()])
        self.assertEqual((result.status, result.stderr), (0, ""))
        self.assertIn("cachecc-remote is not installed", self.refusal("flush"))


if __name__ == "__main__":
    unittest.main()
