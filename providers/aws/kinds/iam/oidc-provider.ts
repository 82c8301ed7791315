import type { GetOpenIDConnectProviderResponse } from "@aws-sdk/client-iam";
import type { AwsContext } from "../../api/client.ts";
import { eachThatExists } from "../../api/reading.ts";
import { awsKind, nameIn, tagsOf } from "../../declaring/kind.ts";
import { taggedListing } from "../../declaring/tagged-listing.ts";
import { iam } from "../../services/iam.ts";

interface Item {
  readonly Arn?: string;
}
type Raw = Item & GetOpenIDConnectProviderResponse;

const [listProviders, getProvider] = [iam.action("ListOpenIDConnectProviders"), iam.action("GetOpenIDConnectProvider")];

function whole({ Arn }: Item, context: AwsContext): Promise<Raw> {
  return context.once(`${Arn}`, async () => ({
    Arn,
    ...(await getProvider.send(context, { OpenIDConnectProviderArn: Arn })),
  }));
}

const PROVIDERS = taggedListing<Item>("OIDC providers", {
  isGlobal: true,
  id: ({ Arn = "" }) => nameIn(Arn),
  all: async (context) => (await listProviders.send(context, {})).OpenIDConnectProviderList ?? [],
  arn: ({ Arn }) => Arn,
  readTags: async (item, context) => tagsOf((await whole(item, context)).Tags),
});

export const oidcProvider = awsKind<Item, Raw>(
  iam,
  { ...PROVIDERS, complete: (items, context) => eachThatExists(items, (item) => whole(item, context)) },
  {
    name: "oidc-provider",
    plural: "OIDC providers",
    summary: "An OpenID Connect provider. Its id is the issuer's URL without https://",
    testedOn: "moto",
    selectedBy: ["tag"],
    idInArn: /^oidc-provider\/(.+)$/,
    terraform: { aws_iam_openid_connect_provider: (read) => nameIn(read("arn") ?? read("id") ?? "") },
    whyNoSuchId: (id) => (id.includes("://") ? "its id is the issuer's URL without https://" : undefined),
    createdAt: ({ CreateDate }) => CreateDate,
    describe: ({ CreateDate, Tags }) => ({ uid: CreateDate?.toISOString(), tags: tagsOf(Tags) }),
    delete: iam.action("DeleteOpenIDConnectProvider").goal(({ raw }) => ({ OpenIDConnectProviderArn: raw.Arn })),
  },
);
