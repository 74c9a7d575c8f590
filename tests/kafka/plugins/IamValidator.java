import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.security.auth.callback.Callback;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;

/** Accepts an unexpired token of AWS's signer for one access key and region. It does not check the signature. */
public class IamValidator implements AuthenticateCallbackHandler {
    static final Pattern SIGNED_URL = Pattern.compile(
        "https://kafka.eu-west-1.amazonaws.com/\\?Action=kafka-cluster%3AConnect.*Credential=MADEUPKEY%2F"
        + ".*X-Amz-Date=(\\w+)&X-Amz-Expires=(\\d+).*X-Amz-Signature=.*");

    record Token(String value, Set<String> scope, long lifetimeMs, String principalName, Long startTimeMs)
        implements OAuthBearerToken {}

    public void handle(Callback[] callbacks) {
        if (!(callbacks[0] instanceof OAuthBearerValidatorCallback callback)) return;
        Matcher url = SIGNED_URL.matcher(new String(Base64.getUrlDecoder().decode(callback.tokenValue())));
        if (url.matches()) {
            Instant expiry = LocalDateTime.parse(url.group(1), DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmss'Z'"))
                .toInstant(ZoneOffset.UTC).plusSeconds(Long.parseLong(url.group(2)));
            if (expiry.isAfter(Instant.now())) {
                callback.token(new Token(callback.tokenValue(), Set.of(), expiry.toEpochMilli(), "watcher", null));
                return;
            }
        }
        callback.error("invalid_token", null, null);
    }

    public void configure(Map<String, ?> configs, String mechanism, List<AppConfigurationEntry> entries) {}

    public void close() {}
}
