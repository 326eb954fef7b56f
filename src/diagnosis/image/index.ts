import type { Rule } from "../rule.ts";
import { failedExec } from "./failed-exec.ts";
import { failedPull } from "./failed-pull.ts";
import { missingContent } from "./missing-content.ts";
import { missingPlatform } from "./missing-platform.ts";

export const imageRules: Rule[] = [missingPlatform, missingContent, failedPull, failedExec];
