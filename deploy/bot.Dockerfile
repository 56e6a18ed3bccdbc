# The example bot, trained, with the plugin. Rasa 3.6 runs on nothing later than Python 3.10.

FROM python:3.10-bookworm AS build
WORKDIR /src
COPY pyproject.toml README.md LICENSE NOTICE ./
COPY mien mien
COPY stream stream
COPY rasa_plugin rasa_plugin
COPY trainer trainer
# With uv, as in the Makefile. constraints.txt is the worker's, and conflicts with Rasa's pins.
RUN --mount=type=cache,target=/root/.cache \
    pip install 'uv>=0.14,<0.15' && python -m venv /opt/rasa \
    && uv pip install --python /opt/rasa --link-mode copy --compile-bytecode '.[rasa]'

FROM python:3.10-slim-bookworm
RUN groupadd --gid 10001 bot && useradd --uid 10001 --gid 10001 --home-dir /tmp bot \
    && install -d -o bot -g bot /bot
COPY --from=build /opt/rasa /opt/rasa
ENV PATH=/opt/rasa/bin:$PATH PYTHONUNBUFFERED=1 RASA_TELEMETRY_ENABLED=false
USER 10001:10001
WORKDIR /bot
COPY --chown=10001:10001 examples/order_bot ./
RUN mien-check --quiet && rasa train --fixed-model-name order-bot
EXPOSE 5005
ENTRYPOINT ["rasa"]
CMD ["run", "--port", "5005"]
