export const UNSEARCHED_SERVICES =
  "EKS, ECS, Lambda, RDS, ElastiCache, EFS, S3, IAM, Route 53, CloudFormation, transit and VPN gateways, " +
  "and every other service beyond EC2, Elastic Load Balancing and Auto Scaling";
