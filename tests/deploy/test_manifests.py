"""The images, the Compose stack and the Kubernetes manifests, as far as they go without an engine."""

import json
import os
import re
import shutil
from dataclasses import fields

import pytest
import yaml

from mien.settings import Settings, variable
from mien.topics import DEFAULT_PARTITIONS, Topics
from stream.processes import free_port
from tests.deploy.programs import DEPLOY, output, run
from tests.support import ROOT

SECRETS = {"MIEN_TOKEN": "a-token-of-sixteen-characters", "GRAFANA_PASSWORD": "a password"}


def compose(*files):
    """A command that prints the stack. It reads no .env file."""
    if shutil.which("docker-compose") and not output("docker-compose", "version", "--short").startswith("1."):
        start = ["docker-compose"]
    elif shutil.which("docker") and run("docker", "compose", "version").returncode == 0:
        start = ["docker", "compose"]
    else:
        pytest.skip("Compose 2 or later is not on PATH")
    flags = [f"--file={DEPLOY / name}" for name in ("compose.yaml", *files)]
    return [*start, "--env-file", os.devnull, *flags, "config", "--format", "json"]


def services(*files):
    return json.loads(output(*compose(*files), **SECRETS))["services"]


@pytest.fixture(scope="module", params=["base", "gpu"])
def resources(request, tmp_path_factory):
    # Some builds of kubectl first ask the cluster for its version, so name one that is not there.
    config = tmp_path_factory.mktemp("kubectl") / "config"
    cluster = {"name": "none", "cluster": {"server": f"http://127.0.0.1:{free_port()}"}}
    context = {"name": "none", "context": {"cluster": "none"}}
    config.write_text(json.dumps({"clusters": [cluster], "contexts": [context], "current-context": "none"}))
    built = output("kubectl", "kustomize", DEPLOY / "kubernetes" / request.param, KUBECONFIG=str(config))
    return {resource["kind"]: resource for resource in yaml.safe_load_all(built)}


@pytest.mark.parametrize("name", ["Dockerfile", "bot.Dockerfile"])
def test_an_image_copies_every_package_and_does_not_run_as_root(name):
    text = (DEPLOY / name).read_text()
    copied = set(" ".join(re.findall(r"^COPY (?!--from)(?:--\S+ )?(.+) \S+$", text, re.M)).split())
    packages = re.search(r"^packages = (.+)", (ROOT / "pyproject.toml").read_text(), re.M)[1]
    assert copied >= set(json.loads(packages))
    assert copied <= set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M))
    assert all((ROOT / path).exists() for path in copied)
    assert re.findall(r"^USER (.+)", text.rpartition("\nFROM ")[2], re.M) == ["10001:10001"]


def test_the_files_name_only_settings_that_exist():
    text = "".join(path.read_text() for path in DEPLOY.rglob("*.yaml"))
    assert set(re.findall(r"MIEN_[A-Z_]+", text)) <= {variable(spec.name) for spec in fields(Settings)}


@pytest.mark.parametrize("missing", SECRETS)
def test_the_stack_has_no_default_secret(missing):
    refused = run(*compose(), **SECRETS | {missing: ""})
    assert refused.returncode
    assert missing in refused.stderr


def test_the_stack_is_confined_and_published_only_on_loopback():
    stack = services()
    assert set(stack) == {"kafka", "worker", "bot", "prometheus", "grafana"}
    for service in stack.values():
        assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
        assert (service["cap_drop"], service["security_opt"]) == (["ALL"], ["no-new-privileges:true"])
        mounts = [volume for volume in service.get("volumes", []) if volume["type"] == "bind"]
        assert all(mount["read_only"] and (DEPLOY / mount["source"]).is_dir() for mount in mounts)


def test_prometheus_scrapes_the_ports_that_the_stack_serves():
    stack = services()
    jobs = yaml.safe_load((DEPLOY / "prometheus" / "prometheus.yml").read_text())["scrape_configs"]
    assert [target for job in jobs for target in job["static_configs"][0]["targets"]] == [
        f"worker:{stack['worker']['ports'][0]['target']}",
        f"bot:{stack['bot']['environment']['MIEN_METRICS_PORT']}",
    ]


def test_the_gpu_stack_builds_for_cuda_and_insists_on_it():
    worker = services("compose.gpu.yaml")["worker"]
    assert worker["build"]["args"]["EXTRAS"] == worker["environment"]["MIEN_DEVICE"] == "cuda"


def test_the_manifests_fit_the_schemas_of_kubernetes(resources):
    schemas = pytest.importorskip("kubernetes_validate", reason="kubernetes-validate is not installed")
    for kind in resources.keys() - {"ScaledObject"}:
        assert schemas.validate(resources[kind], "1.31", strict=True)


def test_the_pod_is_confined_probed_and_given_its_token_by_a_secret(resources):
    pod = resources["Deployment"]["spec"]["template"]["spec"]
    (worker,) = pod["containers"]
    assert pod["securityContext"]["runAsNonRoot"]
    assert worker["securityContext"]["readOnlyRootFilesystem"]
    assert worker["securityContext"]["allowPrivilegeEscalation"] is False
    paths = [worker[f"{kind}Probe"]["httpGet"]["path"] for kind in ("startup", "liveness", "readiness")]
    assert paths == ["/healthz", "/healthz", "/readyz"]
    assert "secretKeyRef" in {entry["name"]: entry for entry in worker["env"]}["MIEN_TOKEN"]["valueFrom"]
    assert "Secret" not in resources


def test_keda_scales_on_the_workers_lag_up_to_one_for_each_partition(resources):
    scaling, topics = resources["ScaledObject"]["spec"], Topics(Settings().topic_prefix)
    trigger = scaling["triggers"][0]["metadata"]
    assert (trigger["consumerGroup"], trigger["topic"]) == (topics.group, topics.events)
    assert trigger["bootstrapServersFromEnv"] in resources["ConfigMap"]["data"]
    assert scaling["scaleTargetRef"]["name"] == resources["Deployment"]["metadata"]["name"]
    assert 1 <= scaling["minReplicaCount"] <= scaling["maxReplicaCount"] == DEFAULT_PARTITIONS
