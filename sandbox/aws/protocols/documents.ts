// JSON and XML bodies, read and written by the SDK's own codecs.
import type { NormalizedSchema } from "@smithy/core/schema";
import type { Input } from "../action.ts";
import { load } from "./protocol.ts";

type Codecs = typeof import("@aws-sdk/core/protocols");

const DATE_TIME = 5;
const EPOCH_SECONDS = 7;

export interface DocumentFormat {
  read(schema: NormalizedSchema, body: string): Input;
  write(schema: NormalizedSchema, value: object): string;
}

let schemas: typeof import("@smithy/core/schema") | undefined;

export function schemaOf(reference: unknown): NormalizedSchema {
  schemas ??= load<NonNullable<typeof schemas>>("@smithy/core/schema");
  return schemas.NormalizedSchema.of(reference as NormalizedSchema);
}

/** `jsonName` says whether a member may have another name on the wire, as only REST allows. */
export function jsonFormat({ jsonName }: { readonly jsonName: boolean }): DocumentFormat {
  const { JsonShapeDeserializer2, JsonShapeSerializer2 } = load<Codecs>("@aws-sdk/core/protocols");
  const settings = { jsonName, timestampFormat: { useTrait: true, default: EPOCH_SECONDS } } as const;
  const [reader, writer] = [new JsonShapeDeserializer2(settings), new JsonShapeSerializer2(settings)];
  return {
    read: (schema, body) => reader.readObject(schema, JSON.parse(body)),
    write(schema, value) {
      writer.write(schema, value);
      return new TextDecoder().decode(writer.flush());
    },
  };
}

export function xmlFormat(): DocumentFormat {
  const { XmlCodec } = load<Codecs>("@aws-sdk/core/protocols");
  const timestampFormat = { useTrait: true, default: DATE_TIME } as const;
  const codec = new XmlCodec({ timestampFormat, xmlNamespace: "", serviceNamespace: "" });
  const [reader, writer] = [codec.createDeserializer(), codec.createSerializer()];
  return {
    read: (schema, body) => reader.read(schema, body),
    write(schema, value) {
      writer.write(schema, value);
      return String(writer.flush());
    },
  };
}
