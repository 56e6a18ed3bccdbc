"""Find Java, and fetch Apache Kafka's own server from Maven Central into the user's cache."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

from mien.errors import MienError

KAFKA_VERSION = "4.3.2"
_OLDEST_JAVA = 17
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_POM = f"""<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>mien</groupId><artifactId>broker</artifactId><version>1</version><packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{KAFKA_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""


class KafkaUnavailableError(MienError):
    """This machine cannot run the local broker. The message is one line."""


def java_with_kafka() -> list[str]:
    """The start of a command that runs one of Kafka's classes."""
    java, jars = _java(), _jars()
    if not jars.is_dir():
        _fetch(jars)
    return [java, "-cp", str(jars / "*")]


def check_tools() -> None:
    """Raise what `java_with_kafka` would, without fetching anything."""
    _java()
    if not _jars().is_dir():
        _maven()


def _jars() -> Path:
    return user_cache_path("mien") / f"kafka-{KAFKA_VERSION}"


def _java() -> str:
    if java := shutil.which("java"):
        banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
        version = re.search(r'version "(\d+)', banner)
        if version and int(version[1]) >= _OLDEST_JAVA:
            return java
    raise KafkaUnavailableError(
        f"Apache Kafka needs Java {_OLDEST_JAVA} or later, and Maven to fetch it "
        "(`apt install default-jre-headless maven`, or `brew install maven`)."
    )


def _maven() -> str:
    if maven := shutil.which("mvn"):
        return maven
    raise KafkaUnavailableError(
        "Fetching Apache Kafka needs Maven (`apt install maven`, or `brew install maven`)."
    )


def _fetch(jars: Path) -> None:
    maven = _maven()
    print(f"Fetching Apache Kafka {KAFKA_VERSION} with Maven, once.", file=sys.stderr)
    jars.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=jars.parent) as scratch:
        (Path(scratch) / "pom.xml").write_text(_POM)
        command = [maven, "-B", "-q", _COPY_JARS, "-DoutputDirectory=jars", "-DincludeScope=runtime"]
        fetched = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
        if fetched.returncode:
            cause = (fetched.stdout + fetched.stderr).strip().partition("\n")[0]
            raise KafkaUnavailableError(f"Maven could not fetch Apache Kafka: {cause}")
        if not jars.is_dir():  # another process may have won
            (Path(scratch) / "jars").rename(jars)
