#!/usr/bin/env bash
# The baseline to beat: `terraform destroy` of an N-machine stack on the moto lab.
# Needs Linux, micromamba and curl. Starts the lab if it is down and leaves it up.
#
#   terraform-baseline.sh N                  create the stack, then destroy it
#   terraform-baseline.sh create N           EMPTY THE LAB ACCOUNT and create the stack
#   terraform-baseline.sh destroy [FLAG...]  measure `terraform destroy FLAG...`
#   terraform-baseline.sh measure COMMAND... measure another tool in the same way
#   terraform-baseline.sh detach             detach the secondary interfaces (see below)
#   terraform-baseline.sh show               print `terraform show -json`
#   terraform-baseline.sh install            fetch Terraform and its AWS provider
#
# The stack: a VPC, two subnets, an internet gateway, a route table, two security
# groups that admit each other, and N machines. Each machine has a secondary
# network interface and a data volume; every third has an Elastic IP. Everything
# Terraform tags carries stack=baseline.
#
# `create` prints the VPC id and the state file's path as JSON. A measurement
# prints the wall time, the API calls that moto received and what is left of the
# stack, as JSON; it fails if the command fails. Progress goes to stderr or logs.
#
# moto finishes every operation at once and never throttles, so the time is the
# tool's own waiting plus moto's CPU. It does not predict a time on EC2. Most of
# Terraform's time is one provider defect, also reported on EC2: it polls for 149 s
# after each interface detach (hashicorp/terraform-provider-aws#45835). Running
# `detach` before `destroy` avoids it. A fair comparison quotes both figures.
#
# Settings, besides those of ../../test/lab/moto.sh:
#   TEARDOWN_TERRAFORM_DIR  state directory (${TEARDOWN_LAB_DIR:-/tmp/teardown-lab}/terraform)
set -euo pipefail

# shellcheck source=test/lab/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../test/lab/common.sh"

readonly DIR=${TEARDOWN_TERRAFORM_DIR:-${TEARDOWN_LAB_DIR:-/tmp/teardown-lab}/terraform}
readonly PACKAGES=(terraform=1.15 terraform-provider-aws=6.46 jq)
readonly TOOLS=$DIR/tools STACK=$DIR/stack LOGS=$DIR/logs
MOTO=$(dirname "$(readlink -f "$0")")/../../test/lab/moto.sh
readonly MOTO

usage() {
  echo "usage: ${0##*/} N | create N | destroy [FLAG...] | measure COMMAND... | detach | show | install" >&2
  exit 2
}

jq() { "$TOOLS/bin/jq" "$@"; }

# A bare environment keeps the caller's credentials, proxies and TF_* settings out.
terraform() {
  env -i HOME="$STACK" PATH=/usr/bin:/bin CHECKPOINT_DISABLE=1 TF_IN_AUTOMATION=1 TF_INPUT=0 \
    TF_CLI_CONFIG_FILE="$STACK/cli.tfrc" AWS_EC2_METADATA_DISABLED=true \
    AWS_ENDPOINT_URL="$AWS_ENDPOINT_URL" "$TOOLS/bin/terraform" -chdir="$STACK" "$@"
}

# logged SUBCOMMAND FLAGS...
logged() {
  terraform "$@" -no-color >"$LOGS/$1.log" 2>&1 && return
  tail -n 20 "$LOGS/$1.log" >&2
  echo "terraform-baseline: terraform $1 failed; see $LOGS/$1.log" >&2
  return 1
}

use_lab() { eval "$("$MOTO" env)"; }

require_stack() {
  [[ -f $STACK/terraform.tfstate ]] || die "no stack; run: ${0##*/} create N"
  use_lab
}

moto_api() { curl -fsS --noproxy '*' -X "$1" "$AWS_ENDPOINT_URL/moto-api/$2"; }

# ec2 ACTION PARAMETERS. moto picks the service and region from the unchecked signature.
ec2() {
  local scope=testing/20260101/$AWS_REGION/ec2/aws4_request
  curl -fsS --noproxy '*' "$AWS_ENDPOINT_URL" -d "Version=2016-11-15&Action=$1&$2" \
    -H "Authorization: AWS4-HMAC-SHA256 Credential=$scope, SignedHeaders=host, Signature=0"
}

# count ACTION PATTERN. Prints null, never 0, if moto does not answer.
count() {
  local answer
  if answer=$(ec2 "$1" 'Filter.1.Name=tag:stack&Filter.1.Value.1=baseline'); then
    { grep -oE "$2" <<<"$answer" || true; } | wc -l
  else
    echo null
  fi
}

remaining() {
  cat <<JSON
{
  "instances": $(count DescribeInstances '<name>(pending|running|stopping|stopped|shutting-down)<'),
  "volumes": $(count DescribeVolumes '<volumeType>'),
  "networkInterfaces": $(count DescribeNetworkInterfaces '<networkInterfaceId>'),
  "addresses": $(count DescribeAddresses '<allocationId>'),
  "securityGroups": $(count DescribeSecurityGroups '<groupDescription>'),
  "routeTables": $(count DescribeRouteTables '<routeSet'),
  "internetGateways": $(count DescribeInternetGateways '<internetGatewayId>'),
  "subnets": $(count DescribeSubnets '<subnetId>'),
  "vpcs": $(count DescribeVpcs '<vpcId>')
}
JSON
}

# write_stack N
write_stack() {
  cat >"$STACK/cli.tfrc" <<HCL
disable_checkpoint = true
provider_installation {
  filesystem_mirror { path = "$TOOLS/plugins" }
}
HCL
  cat >"$STACK/terraform.tfvars" <<HCL
endpoint = "$AWS_ENDPOINT_URL"
machines = $1
HCL
  cat >"$STACK/main.tf" <<'HCL'
terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

variable "endpoint" { type = string }
variable "machines" { type = number }

provider "aws" {
  region                      = "us-east-1"
  access_key                  = "testing"
  secret_key                  = "testing"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
  endpoints {
    ec2 = var.endpoint
    iam = var.endpoint
    sts = var.endpoint
  }
  default_tags {
    tags = { stack = "baseline" }
  }
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_subnet" "zone" {
  count             = 2
  vpc_id            = aws_vpc.main.id
  cidr_block        = cidrsubnet(aws_vpc.main.cidr_block, 4, count.index)
  availability_zone = ["us-east-1a", "us-east-1b"][count.index]
}

resource "aws_internet_gateway" "main" {
  vpc_id = aws_vpc.main.id
}

resource "aws_route_table" "public" {
  vpc_id = aws_vpc.main.id
  route {
    cidr_block = "0.0.0.0/0"
    gateway_id = aws_internet_gateway.main.id
  }
}

resource "aws_route_table_association" "zone" {
  count          = 2
  route_table_id = aws_route_table.public.id
  subnet_id      = aws_subnet.zone[count.index].id
}

resource "aws_security_group" "tier" {
  for_each = toset(["front", "back"])
  name     = each.key
  vpc_id   = aws_vpc.main.id
}

resource "aws_vpc_security_group_ingress_rule" "peer" {
  for_each                     = { front = "back", back = "front" }
  security_group_id            = aws_security_group.tier[each.key].id
  referenced_security_group_id = aws_security_group.tier[each.value].id
  ip_protocol                  = "tcp"
  from_port                    = 443
  to_port                      = 443
}

resource "aws_instance" "machine" {
  count                  = var.machines
  ami                    = "ami-12c6146b" # one of moto's built-in images
  instance_type          = "t3.small"
  subnet_id              = aws_subnet.zone[count.index % 2].id
  vpc_security_group_ids = [aws_security_group.tier["front"].id]
  tags                   = { Name = "machine-${count.index}" }
}

resource "aws_network_interface" "secondary" {
  count           = var.machines
  subnet_id       = aws_subnet.zone[count.index % 2].id
  security_groups = [aws_security_group.tier["back"].id]
}

resource "aws_network_interface_attachment" "secondary" {
  count                = var.machines
  instance_id          = aws_instance.machine[count.index].id
  network_interface_id = aws_network_interface.secondary[count.index].id
  device_index         = 1
}

resource "aws_ebs_volume" "data" {
  count             = var.machines
  availability_zone = aws_subnet.zone[count.index % 2].availability_zone
  size              = 10
}

resource "aws_volume_attachment" "data" {
  count       = var.machines
  instance_id = aws_instance.machine[count.index].id
  volume_id   = aws_ebs_volume.data[count.index].id
  device_name = "/dev/sdf"
}

resource "aws_eip" "public" {
  count             = ceil(var.machines / 3)
  domain            = "vpc"
  network_interface = aws_instance.machine[count.index * 3].primary_network_interface_id
  depends_on        = [aws_internet_gateway.main]
}

output "vpc_id" { value = aws_vpc.main.id }
HCL
}

cmd_install() { install_from_conda "$TOOLS" "${PACKAGES[@]}"; }

cmd_create() {
  [[ ${1:-} =~ ^[1-9][0-9]*$ ]] || usage
  cmd_install
  "$MOTO" up >&2
  use_lab
  moto_api POST reset >/dev/null
  rm -rf "$STACK"
  mkdir -p "$STACK" "$LOGS"
  write_stack "$1"
  logged init
  # Creation is not measured, so it need not keep to the default parallelism of 10.
  logged apply -auto-approve -parallelism=50
  jq --arg state "$STACK/terraform.tfstate" --argjson created "$(remaining)" \
    '{vpcId: .outputs.vpc_id.value, $state, resources: [.resources[].instances[]] | length, $created}' \
    "$STACK/terraform.tfstate"
}

cmd_measure() {
  (($#)) || usage
  require_stack
  moto_api POST recorder/reset-recording >/dev/null
  moto_api POST recorder/start-recording >/dev/null
  local status=0 started ended
  started=$(date +%s%3N)
  "$@" >&2 || status=$?
  ended=$(date +%s%3N)
  moto_api POST recorder/stop-recording >/dev/null
  moto_api GET recorder/download-recording |
    jq -s --argjson ms $((ended - started)) --argjson exitCode "$status" --argjson left "$(remaining)" '
      map(select(.url | contains("/moto-api/") | not)
        | (if .body_encoded then .body | @base64d else .body end) // ""
        | (capture("(^|&)Action=(?<name>\\w+)").name // "other"))
      | {
          $exitCode,
          seconds: ($ms / 1000),
          calls: length,
          reads: map(select(test("^(Describe|Get|List)"))) | length,
          byAction: group_by(.) | map({key: .[0], value: length}) | sort_by(-.value) | from_entries,
          $left
        }'
  return "$status"
}

cmd_destroy() { cmd_measure logged destroy -auto-approve "$@"; }

cmd_detach() {
  require_stack
  local id
  for id in $(jq -r '.resources[] | select(.type == "aws_network_interface_attachment")
      | .instances[].attributes.id' "$STACK/terraform.tfstate"); do
    ec2 DetachNetworkInterface "AttachmentId=$id" >/dev/null
  done
}

cmd_show() {
  require_stack
  terraform show -json
}

case ${1:-} in
  create | destroy | measure | detach | show | install) "cmd_$1" "${@:2}" ;;
  [0-9]*)
    cmd_create "$1" >&2
    cmd_destroy
    ;;
  *) usage ;;
esac
