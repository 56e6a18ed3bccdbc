"""A real broker with a listener for each way of connecting."""

from contextlib import contextmanager

import trustme
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)

from stream.broker import prepare_broker
from stream.processes import free_port, listening, running

_PLAIN = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_bot="%s";'
_SCRAM = "org.apache.kafka.common.security.scram.ScramLoginModule required;"


class SecureBroker:
    """`open` takes anyone, `sasl` and `sasl_tls` a password, and `mutual_tls` a certificate."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.open = f"127.0.0.1:{self.port}"
        self.sasl, self.sasl_tls, self.mutual_tls = (f"127.0.0.1:{free_port()}" for _ in range(3))
        authority = trustme.CA()
        self.ca, self.cert, self.key = (str(folder / name) for name in ("ca.pem", "cert.pem", "key.pem"))
        authority.cert_pem.write_to_path(self.ca)
        client = authority.issue_cert("bot")
        client.cert_chain_pems[0].write_to_path(self.cert)
        client.private_key_pem.write_to_path(self.key)
        server = authority.issue_cert("127.0.0.1")
        key = load_pem_private_key(server.private_key_pem.bytes(), None)
        pkcs8 = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())  # all that Java reads
        (folder / "server.pem").write_bytes(pkcs8 + server.cert_chain_pems[0].bytes())

    @contextmanager
    def running(self, password):
        named = (
            f"PLAINTEXT://{self.open},SASL://{self.sasl},BOTH://{self.sasl_tls},MUTUAL://{self.mutual_tls}"
        )
        overrides = f"""
listeners={named},CONTROLLER://127.0.0.1:{{controller_port}}
advertised.listeners={named}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL:SASL_PLAINTEXT,BOTH:SASL_SSL,MUTUAL:SSL
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
listener.name.sasl.plain.sasl.jaas.config={_PLAIN % password}
listener.name.both.plain.sasl.jaas.config={_PLAIN % password}
listener.name.sasl.scram-sha-512.sasl.jaas.config={_SCRAM}
listener.name.both.scram-sha-512.sasl.jaas.config={_SCRAM}
listener.name.mutual.ssl.client.auth=required
ssl.keystore.type=PEM
ssl.keystore.location={self.folder / "server.pem"}
ssl.truststore.type=PEM
ssl.truststore.location={self.ca}
broker.session.timeout.ms=3000
broker.heartbeat.interval.ms=500
"""
        folder, command = prepare_broker(self.port, self.folder, overrides)
        with running("Kafka", command, folder / "server.log", lambda: listening(self.port)) as process:
            yield process
