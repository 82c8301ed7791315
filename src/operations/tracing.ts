import { context, type Span, SpanStatusCode, trace } from "@opentelemetry/api";
import { messageOf } from "../model/errors.ts";
import type { RunEvent } from "../model/events.ts";

const TRACER = "teardown-orchestrator";

type Listener = (event: RunEvent) => void;

/** Runs an operation in a span. Events given to `listen` become a child span for each step, and go on to `onEvent`. */
export function traced<T>(
  name: string,
  onEvent: Listener | undefined,
  work: (listen: Listener) => Promise<T>,
): Promise<T> {
  const tracer = trace.getTracer(TRACER);
  return tracer.startActiveSpan(`teardown.${name}`, async (span) => {
    const parent = trace.setSpan(context.active(), span);
    const steps = new Map<string, Span>();
    const traceSteps: Listener = (event) => {
      if (!span.isRecording() || !("step" in event)) return;
      const own = { "teardown.address": event.address, "teardown.goal": event.goal };
      const step = steps.get(event.step) ?? tracer.startSpan("teardown.step", { attributes: own }, parent);
      steps.set(event.step, step);
      if (event.type === "step-acting") step.addEvent("call", { attempt: event.attempt, forced: event.forced });
      if (event.type === "step-stuck") step.setStatus({ code: SpanStatusCode.ERROR, message: event.hold.reason });
      if (event.type !== "step-done" && event.type !== "step-stuck") return;
      step.end();
      steps.delete(event.step);
    };
    try {
      return await work((event) => {
        traceSteps(event);
        onEvent?.(event);
      });
    } catch (error) {
      span.setStatus({ code: SpanStatusCode.ERROR, message: messageOf(error) });
      throw error;
    } finally {
      for (const step of steps.values()) step.end();
      span.end();
    }
  });
}
